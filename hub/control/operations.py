"""The operations by name, each with the role that it needs. The page, the API and the command line all `perform` them.

An operation's arguments and result are those of its function, and the result's type is in `results`. It may also take
the keywords `actor` (who to name in the journal) and `account` (whose rights apply), which no caller can give.
"""

import functools
import inspect
from collections.abc import Awaitable, Callable, Collection, Mapping
from typing import Any, NamedTuple

from pydantic import ConfigDict, ValidationError, validate_call

from hub.control.accounts import accounts, display, guests
from hub.control.authoring import drafts, model, offers, recipes, setup
from hub.control.autonomy import attempts, enrollments, learning, proposals
from hub.control.connections import discovery, plugins
from hub.control.connections.flows import declared
from hub.control.connections.flows import operations as flows
from hub.control.devices import areas, commands, devices
from hub.control.goals import alerts, approvals, goals, modes, templates
from hub.control.household import people, scenes, values
from hub.control.hub import Hub, Json
from hub.control.panels import who_controls
from hub.control.records import energy, history, log, review, why, why_not
from hub.control.rights import THE_OWNER, Account, UserRole
from hub.control.sharing import grants
from hub.control.system import arming, backups, health, place, state
from hub.errors import Cause, Refusal
from hub.words import suggestion

Function = Callable[..., Awaitable[Mapping[str, Any]]]
IMPLICIT = ("actor", "account")


class Operation(NamedTuple):
    function: Function
    role: UserRole
    """The lowest that may perform it. One for guests takes `account` and keeps to its `sees`, in refusals too."""
    for_guests: Function | None = None
    """Or else this is called in its place for a guest. It has the same arguments and result."""
    role_to_look: UserRole | None = None
    """For one that only looks when it has no arguments."""


OPERATIONS: Mapping[str, Operation] = {
    "status": Operation(state.status, "guest", for_guests=guests.status),
    "mode": Operation(modes.mode, "owner", role_to_look="member"),
    "pause": Operation(modes.pause, "owner"),
    "resume": Operation(modes.resume, "owner"),
    "clock": Operation(state.clock, "owner", role_to_look="member"),
    "place.show": Operation(place.show, "owner"),
    "place.set": Operation(place.change, "owner"),
    "flags.list": Operation(values.flags, "member"),
    "flags.set": Operation(values.set_value, "member"),
    "flags.add": Operation(values.add_flag, "member"),
    "flags.remove": Operation(values.remove_flag, "owner"),
    "values.list": Operation(values.values, "member"),
    "people.list": Operation(people.people, "member"),
    "presence_urls.create": Operation(people.create_url, "owner"),
    "presence_urls.revoke": Operation(people.revoke_url, "owner"),
    "scenes.list": Operation(scenes.scenes, "guest", for_guests=guests.scenes),
    "scenes.set": Operation(scenes.set_scene, "guest", for_guests=guests.set_scene),
    "scenes.save": Operation(scenes.save, "owner"),
    "setup": Operation(setup.setup, "owner"),
    "recipes.list": Operation(recipes.recipes, "member"),
    "recipes.fill": Operation(recipes.fill, "member"),
    "drafts.list": Operation(drafts.drafts, "member"),
    "drafts.show": Operation(drafts.show, "member"),
    "drafts.preview": Operation(drafts.preview, "member"),
    "drafts.add": Operation(drafts.add, "member"),
    "drafts.discard": Operation(drafts.discard, "member"),
    "drafts.accept": Operation(drafts.accept, "owner"),
    "templates.list": Operation(templates.templates, "owner"),
    "plans.list": Operation(templates.plans, "member"),
    "goals.list": Operation(goals.goals, "member"),
    "goals.show": Operation(goals.show, "member"),
    "goals.pause": Operation(goals.pause, "owner"),
    "goals.resume": Operation(goals.resume, "owner"),
    "goals.release": Operation(goals.release, "member"),
    "goals.accept": Operation(offers.accept, "owner"),
    "goals.retire": Operation(goals.retire, "owner"),
    "world.observe": Operation(devices.observe, "guest", for_guests=guests.observe),
    "devices.list": Operation(devices.devices, "guest", for_guests=guests.devices),
    "devices.show": Operation(devices.show, "guest", for_guests=guests.show_device),
    "devices.assign": Operation(devices.assign, "owner"),
    "devices.release": Operation(who_controls.hand_back, "guest"),
    "devices.role": Operation(devices.set_role, "owner"),
    "devices.set": Operation(commands.set_device, "guest", for_guests=guests.set_device),
    "areas.list": Operation(areas.areas, "guest", for_guests=guests.areas),
    "areas.rename": Operation(areas.rename, "owner"),
    "alerts.list": Operation(alerts.alerts, "member"),
    "alerts.ack": Operation(alerts.acknowledge, "member"),
    "alerts.test": Operation(alerts.send_test, "owner"),
    "approvals.list": Operation(approvals.approvals, "member"),
    "approvals.approve": Operation(approvals.approve, "owner"),
    "approvals.reject": Operation(approvals.reject, "owner"),
    "plugins.list": Operation(plugins.plugins, "owner"),
    "plugins.inspect": Operation(plugins.inspect, "owner"),
    "plugins.set": Operation(plugins.change, "owner"),
    "plugins.arm": Operation(arming.set_armed, "owner"),
    "grants.show": Operation(grants.show, "owner"),
    "grants.set": Operation(grants.change, "owner"),
    "flows.list": Operation(flows.flows, "member"),
    "flows.start": Operation(flows.start, "member"),
    "flows.answer": Operation(flows.answer, "member"),
    "flows.show": Operation(flows.show, "member"),
    "flows.cancel": Operation(flows.cancel, "member"),
    "flows.dismiss": Operation(flows.dismiss, "member"),
    "flows.call": Operation(flows.call, "member"),
    "why": Operation(why.why, "guest", for_guests=guests.why),
    "why.not": Operation(why_not.why_not, "member"),
    "history": Operation(history.history, "guest", for_guests=guests.history),
    "history.csv": Operation(history.history_csv, "guest", for_guests=guests.history_csv),
    "history.show": Operation(review.show, "guest"),
    "energy.show": Operation(energy.show, "member"),
    "energy.count_as": Operation(energy.count_as, "owner"),
    "log": Operation(log.log, "guest", for_guests=guests.log),
    "log.verify": Operation(log.verify, "owner"),
    "password.set": Operation(accounts.set_password, "guest"),
    "display.show": Operation(display.show, "guest"),
    "display.set": Operation(display.change, "guest"),
    "users.list": Operation(accounts.users, "owner"),
    "users.add": Operation(accounts.add_user, "owner"),
    "users.set": Operation(accounts.change_user, "owner"),
    "users.invite": Operation(accounts.invite, "owner"),
    "users.remove": Operation(accounts.remove_user, "owner"),
    "tokens.list": Operation(accounts.tokens, "owner"),
    "tokens.create": Operation(accounts.create_token, "owner"),
    "tokens.revoke": Operation(accounts.revoke_token, "owner"),
    "backups.create": Operation(backups.create, "owner"),
    "backups.list": Operation(backups.backups, "owner"),
    "health.show": Operation(health.health, "owner"),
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

FOR_ASSISTANTS = frozenset({
    "status", "mode", "clock", "world.observe", "areas.list", "devices.list", "devices.show", "scenes.list",
    "flags.list", "values.list", "people.list", "goals.list", "goals.show", "plans.list", "alerts.list",
    "approvals.list", "why", "why.not", "history", "history.csv", "history.show", "energy.show", "log",
    "devices.set", "devices.release", "scenes.set", "flags.set",
    "recipes.list", "recipes.fill", "drafts.list", "drafts.show", "drafts.preview", "drafts.add", "drafts.discard",
})  # fmt: skip
"""All that an assistant may perform, as far as its person's role goes. With a `role_to_look`, it may only look."""


def allowed(account: Account, name: str) -> bool:
    return account.has_role(OPERATIONS[name].role)


async def perform(hub: Hub, name: str, arguments: Mapping[str, object], account: Account = THE_OWNER) -> Json:
    """Check the person's role and the arguments, and then do it."""
    if account.assistant and (name not in FOR_ASSISTANTS or (arguments and OPERATIONS[name].role_to_look)):
        raise Refusal(Cause.NOT_PERMITTED, "an assistant may not do this; ask an owner")
    if name not in OPERATIONS and name in declared.operations(hub.host.catalog):
        return dict((await flows.call(hub, name, dict(arguments), account=account))["data"])
    if name not in OPERATIONS:
        raise Refusal(Cause.UNKNOWN_NAME, f"this hub has no operation {name[:80]!r}{suggestion(name, OPERATIONS)}")
    operation = OPERATIONS[name]
    account.require(operation.role if arguments else operation.role_to_look or operation.role)
    for key in IMPLICIT:
        if key in arguments:
            raise Refusal(Cause.INVALID_VALUE, f"{key}: Unexpected keyword argument")
    function = operation.for_guests if account.role == "guest" and operation.for_guests else operation.function
    implicit = {"actor": account.actor, "account": account}
    taken = {key: value for key, value in implicit.items() if key in _keywords(function)}
    try:
        return dict(await _checked(function)(hub, **arguments, **taken))
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise Refusal(Cause.INVALID_VALUE, *faults) from None


@functools.cache
def _keywords(function: Function) -> Collection[str]:
    return inspect.signature(function).parameters.keys()


@functools.cache
def _checked(function: Function) -> Function:
    return validate_call(config=ConfigDict(arbitrary_types_allowed=True))(function)
