"""The operations by name, for the faces that receive them as JSON."""

import functools
from collections.abc import Awaitable, Callable, Mapping

from pydantic import ConfigDict, ValidationError, validate_call

from hub.actors import OWNER, Actor
from hub.control import (
    access,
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
from hub.errors import Cause, Refusal
from hub.words import suggestion

Operation = Callable[..., Awaitable[Json]]

OPERATIONS: Mapping[str, Operation] = {
    "status": state.status,
    "mode": modes.mode,
    "pause": modes.pause,
    "resume": modes.resume,
    "clock": state.clock,
    "flags.list": values.flags,
    "flags.set": values.set_value,
    "flags.add": values.add_flag,
    "flags.remove": values.remove_flag,
    "values.list": values.values,
    "scenes.list": scenes.scenes,
    "scenes.set": scenes.set_scene,
    "scenes.save": scenes.save,
    "setup": setup.setup,
    "recipes.list": recipes.recipes,
    "recipes.fill": recipes.fill,
    "templates.list": templates.templates,
    "plans.list": templates.plans,
    "goals.list": goals.goals,
    "goals.show": goals.show,
    "goals.pause": goals.pause,
    "goals.resume": goals.resume,
    "goals.release": goals.release,
    "goals.accept": offers.accept,
    "goals.retire": goals.retire,
    "world.observe": devices.observe,
    "devices.list": devices.devices,
    "devices.show": devices.show,
    "devices.assign": devices.assign,
    "devices.set": commands.set_device,
    "areas.list": areas.areas,
    "areas.rename": areas.rename,
    "alerts.list": alerts.alerts,
    "alerts.ack": alerts.acknowledge,
    "alerts.test": alerts.send_test,
    "approvals.list": approvals.approvals,
    "approvals.approve": approvals.approve,
    "approvals.reject": approvals.reject,
    "plugins.list": plugins.plugins,
    "plugins.inspect": plugins.inspect,
    "why": why.why,
    "history": history.history,
    "history.csv": history.history_csv,
    "log": log.log,
    "log.verify": log.verify,
    "password.set": access.set_password,
    "tokens.list": access.tokens,
    "tokens.create": access.create_token,
    "tokens.revoke": access.revoke_token,
    "backups.create": backups.create,
    "backups.list": backups.backups,
    "health.show": health.health,
    "controllers.list": controllers.controllers,
    "controllers.show": controllers.show,
    "controllers.traffic": controllers.traffic,
    "controllers.adopt": controllers.adopt,
    "controllers.forget": controllers.forget,
    "ask": model.ask,
    "model.canary": model.canary,
    "discovery.list": discovery.discovered,
    "discovery.adopt": discovery.adopt,
    "discovery.confirm": discovery.confirm_move,
    "discovery.forget": discovery.forget,
    "discovery.permit": discovery.permit,
    "ask.accept": model.accept,
    "autonomy.status": enrollments.status,
    "autonomy.enroll": enrollments.enroll,
    "enrollments.list": enrollments.enrollments,
    "enrollments.inspect": enrollments.inspect,
    "enrollments.disable": enrollments.disable,
    "strategies.list": enrollments.strategies,
    "strategies.inspect": enrollments.strategy,
    "shadow.show": enrollments.shadow_report,
    "proposals.list": proposals.proposals,
    "proposals.inspect": proposals.inspect,
    "proposals.approve": proposals.approve,
    "proposals.reject": proposals.reject,
    "attempts.list": attempts.attempts,
    "attempts.close": attempts.close,
    "learning.status": learning.status,
    "learning.correct": learning.correct,
    "learning.rollback": learning.roll_back,
    "routines.list": learning.routines,
    "routines.inspect": learning.inspect,
    "routines.approve": learning.approve,
    "routines.reject": learning.reject,
    "routines.rollback": learning.undo,
    "suggestions.list": learning.suggestions,
}


async def perform(hub: Hub, name: str, arguments: Mapping[str, object], actor: Actor = OWNER) -> Json:
    """An operation that changes something takes the `actor`, whom no argument can name."""
    if name not in OPERATIONS:
        raise Refusal(Cause.UNKNOWN_NAME, f"this hub has no operation {name[:80]!r}{suggestion(name, OPERATIONS)}")
    if "actor" in arguments:
        raise Refusal(Cause.INVALID_VALUE, "actor: Unexpected keyword argument")
    if "actor" in (OPERATIONS[name].__kwdefaults__ or ()):
        arguments = {**arguments, "actor": actor}
    try:
        return await _checked(name)(hub, **arguments)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise Refusal(Cause.INVALID_VALUE, *faults) from None


@functools.cache
def _checked(name: str) -> Operation:
    return validate_call(config=ConfigDict(arbitrary_types_allowed=True))(OPERATIONS[name])
