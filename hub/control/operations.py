"""The operations by name, each with the role that it needs. The page, the API and the command line all `perform` them.

An operation's arguments and result are those of its function. It may also take the keywords `actor` (who to name in the
journal) and `account` (whose rights apply), which no caller can give.
"""

import functools
from collections.abc import Awaitable, Callable, Mapping
from typing import NamedTuple

from pydantic import ConfigDict, ValidationError, validate_call

from hub.control import (
    accounts,
    alerts,
    approvals,
    areas,
    attempts,
    backups,
    commands,
    controllers,
    devices,
    discovery,
    enrollments,
    goals,
    health,
    history,
    learning,
    log,
    model,
    modes,
    offers,
    people,
    plugins,
    proposals,
    recipes,
    scenes,
    setup,
    state,
    templates,
    values,
    why,
)
from hub.control.hub import Hub, Json
from hub.control.rights import THE_OWNER, Account, UserRole
from hub.errors import Cause, Refusal
from hub.words import suggestion

Function = Callable[..., Awaitable[Json]]
IMPLICIT = ("actor", "account")


class Operation(NamedTuple):
    function: Function
    role: UserRole
    """The lowest that may perform it. One for guests must keep to `account.sees`, in its refusals too."""
    role_to_look: UserRole | None = None
    """For one that only looks when it has no arguments."""


OPERATIONS: Mapping[str, Operation] = {
    "status": Operation(state.status, "guest"),
    "mode": Operation(modes.mode, "owner", role_to_look="member"),
    "pause": Operation(modes.pause, "owner"),
    "resume": Operation(modes.resume, "owner"),
    "clock": Operation(state.clock, "owner", role_to_look="member"),
    "flags.list": Operation(values.flags, "member"),
    "flags.set": Operation(values.set_value, "member"),
    "flags.add": Operation(values.add_flag, "member"),
    "flags.remove": Operation(values.remove_flag, "owner"),
    "values.list": Operation(values.values, "member"),
    "people.list": Operation(people.people, "member"),
    "presence_urls.create": Operation(people.create_url, "owner"),
    "presence_urls.revoke": Operation(people.revoke_url, "owner"),
    "scenes.list": Operation(scenes.scenes, "guest"),
    "scenes.set": Operation(scenes.set_scene, "guest"),
    "scenes.save": Operation(scenes.save, "owner"),
    "setup": Operation(setup.setup, "owner"),
    "recipes.list": Operation(recipes.recipes, "owner"),
    "recipes.fill": Operation(recipes.fill, "owner"),
    "templates.list": Operation(templates.templates, "owner"),
    "plans.list": Operation(templates.plans, "member"),
    "goals.list": Operation(goals.goals, "member"),
    "goals.show": Operation(goals.show, "member"),
    "goals.pause": Operation(goals.pause, "owner"),
    "goals.resume": Operation(goals.resume, "owner"),
    "goals.release": Operation(goals.release, "member"),
    "goals.accept": Operation(offers.accept, "owner"),
    "goals.retire": Operation(goals.retire, "owner"),
    "world.observe": Operation(devices.observe, "guest"),
    "devices.list": Operation(devices.devices, "guest"),
    "devices.show": Operation(devices.show, "guest"),
    "devices.assign": Operation(devices.assign, "owner"),
    "devices.set": Operation(commands.set_device, "guest"),
    "areas.list": Operation(areas.areas, "guest"),
    "areas.rename": Operation(areas.rename, "owner"),
    "alerts.list": Operation(alerts.alerts, "member"),
    "alerts.ack": Operation(alerts.acknowledge, "member"),
    "alerts.test": Operation(alerts.send_test, "owner"),
    "approvals.list": Operation(approvals.approvals, "member"),
    "approvals.approve": Operation(approvals.approve, "owner"),
    "approvals.reject": Operation(approvals.reject, "owner"),
    "plugins.list": Operation(plugins.plugins, "owner"),
    "plugins.inspect": Operation(plugins.inspect, "owner"),
    "why": Operation(why.why, "guest"),
    "history": Operation(history.history, "guest"),
    "history.csv": Operation(history.history_csv, "guest"),
    "log": Operation(log.log, "guest"),
    "log.verify": Operation(log.verify, "owner"),
    "password.set": Operation(accounts.set_password, "guest"),
    "tokens.list": Operation(accounts.tokens, "owner"),
    "tokens.create": Operation(accounts.create_token, "owner"),
    "tokens.revoke": Operation(accounts.revoke_token, "owner"),
    "backups.create": Operation(backups.create, "owner"),
    "backups.list": Operation(backups.backups, "owner"),
    "health.show": Operation(health.health, "owner"),
    "controllers.list": Operation(controllers.controllers, "owner"),
    "controllers.show": Operation(controllers.show, "owner"),
    "controllers.traffic": Operation(controllers.traffic, "owner"),
    "controllers.adopt": Operation(controllers.adopt, "owner"),
    "controllers.forget": Operation(controllers.forget, "owner"),
    "ask": Operation(model.ask, "owner"),
    "model.canary": Operation(model.canary, "owner"),
    "discovery.list": Operation(discovery.discovered, "owner"),
    "discovery.adopt": Operation(discovery.adopt, "owner"),
    "discovery.confirm": Operation(discovery.confirm_move, "owner"),
    "discovery.forget": Operation(discovery.forget, "owner"),
    "discovery.permit": Operation(discovery.permit, "owner"),
    "ask.accept": Operation(model.accept, "owner"),
    "autonomy.status": Operation(enrollments.status, "owner"),
    "autonomy.enroll": Operation(enrollments.enroll, "owner"),
    "enrollments.list": Operation(enrollments.enrollments, "owner"),
    "enrollments.inspect": Operation(enrollments.inspect, "owner"),
    "enrollments.disable": Operation(enrollments.disable, "owner"),
    "strategies.list": Operation(enrollments.strategies, "owner"),
    "strategies.inspect": Operation(enrollments.strategy, "owner"),
    "shadow.show": Operation(enrollments.shadow_report, "owner"),
    "proposals.list": Operation(proposals.proposals, "owner"),
    "proposals.inspect": Operation(proposals.inspect, "owner"),
    "proposals.approve": Operation(proposals.approve, "owner"),
    "proposals.reject": Operation(proposals.reject, "owner"),
    "attempts.list": Operation(attempts.attempts, "owner"),
    "attempts.close": Operation(attempts.close, "owner"),
    "learning.status": Operation(learning.status, "owner"),
    "learning.correct": Operation(learning.correct, "owner"),
    "learning.rollback": Operation(learning.roll_back, "owner"),
    "routines.list": Operation(learning.routines, "owner"),
    "routines.inspect": Operation(learning.inspect, "owner"),
    "routines.approve": Operation(learning.approve, "owner"),
    "routines.reject": Operation(learning.reject, "owner"),
    "routines.rollback": Operation(learning.undo, "owner"),
    "suggestions.list": Operation(learning.suggestions, "owner"),
}


def allowed(account: Account, name: str) -> bool:
    return account.has_role(OPERATIONS[name].role)


async def perform(hub: Hub, name: str, arguments: Mapping[str, object], account: Account = THE_OWNER) -> Json:
    """Check the person's role and the arguments, and then do it."""
    if name not in OPERATIONS:
        raise Refusal(Cause.UNKNOWN_NAME, f"this hub has no operation {name[:80]!r}{suggestion(name, OPERATIONS)}")
    operation = OPERATIONS[name]
    account.require(operation.role if arguments else operation.role_to_look or operation.role)
    for key in IMPLICIT:
        if key in arguments:
            raise Refusal(Cause.INVALID_VALUE, f"{key}: Unexpected keyword argument")
    implicit = {"actor": account.actor, "account": account}
    taken = {key: value for key, value in implicit.items() if key in (operation.function.__kwdefaults__ or ())}
    try:
        return await _checked(name)(hub, **arguments, **taken)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise Refusal(Cause.INVALID_VALUE, *faults) from None


@functools.cache
def _checked(name: str) -> Function:
    return validate_call(config=ConfigDict(arbitrary_types_allowed=True))(OPERATIONS[name].function)
