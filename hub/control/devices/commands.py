"""A person's own command: from words to parameters, and from what came of it to words."""

import asyncio
from collections.abc import Sequence
from typing import Literal

from hub.actors import Actor
from hub.commands.claims import claim_of, conflict
from hub.commands.command import Command, CommandCause
from hub.commands.legs import LOOK_AGAIN, legs_of, may_be_on_its_way
from hub.commands.machine import OPEN, Phase, reason_of
from hub.commands.verdicts import describe
from hub.control.devices.parameters import parameters_for
from hub.control.hub import Hub, Json
from hub.control.results.devices import CommandResult, CommandResults
from hub.control.rights import THE_OWNER, Account
from hub.errors import Cause, Refusal
from hub.heart.status import Status
from hub.reasons import Reason
from hub.words import listing, phrase
from hub.world.lookup import find_movable, no_main_part, path_of
from hub.world.names import AREA

MAX_WORDS = 20
_ON_ITS_WAY = (Reason.SENDING, Reason.RETRYING, Reason.TRAVELLING)


async def set_device(hub: Hub, name: str, words: Sequence[str], *, account: Account = THE_OWNER) -> CommandResults:
    if not 0 < len(words) <= MAX_WORDS:
        raise Refusal(Cause.INVALID_VALUE, f"say what to set in at most {MAX_WORDS} words, as on or brightness=40")
    commands = _commands(hub, name, words, account.actor)
    results = await asyncio.gather(*(attempt(hub, command, account) for command in commands))
    if refusals := [result for result in results if isinstance(result, Refusal)]:
        done = (result["text"] for result in results if not isinstance(result, Refusal))
        raise Refusal(refusals[0].cause, *{detail: None for refusal in refusals for detail in refusal.details}, *done)
    return {"results": [result for result in results if not isinstance(result, Refusal)]}


def _commands(hub: Hub, name: str, words: Sequence[str], actor: Actor) -> list[Command]:
    path = path_of(name)
    layout = hub.layout
    commands = []
    refusals = []
    cause = CommandCause(f"{actor.label} asked for it")
    for entity in find_movable(layout, path):
        for capability in hub.registry.capabilities(entity):
            try:
                parameters = parameters_for(words, entity, capability, layout.aliases(entity))
                fade = parameters.pop(hub.commands.handling(entity).fade_parameter, None)
                if not parameters:
                    raise Refusal(Cause.INVALID_VALUE, "say also what to change, as brightness=40")
            except Refusal as refusal:
                refusals.append(f"{layout.name(entity.id)}: {refusal}")
            else:
                commands.append(Command(actor, entity.id, parameters, cause, capability.spec.family, fade=fade))
                break
    if not commands:
        if refusals:
            raise Refusal(Cause.INVALID_VALUE, min(refusals))
        raise Refusal(Cause.NOT_PERMITTED, no_main_part(layout, path, hub.registry.capabilities))
    if len(commands) > 1 and not (layout.names.find(path[0]) or "").startswith(AREA):
        parts = listing([layout.name(command.entity_id) for command in commands], 20)
        raise Refusal(Cause.UNKNOWN_NAME, f"{path[0]} has several parts that take this; name one of {parts}")
    return commands


async def attempt(hub: Hub, command: Command, account: Account) -> CommandResult | Refusal:
    try:
        entity = hub.layout.entities.get(command.entity_id)
        legs = legs_of(command, hub.commands.handling(entity)) if entity else None
        return await (_in_two_legs(hub, *legs, account) if legs else carry_out(hub, command, account))
    except Refusal as refusal:
        return refusal


async def _in_two_legs(hub: Hub, travel: Command, later: Command, account: Account) -> CommandResult:
    first = await carry_out(hub, travel, account)
    if not travels(hub, travel.entity_id):
        second = await carry_out(hub, later, account)
        both = first["result"] == second["result"] == "reported"
        return second | {"result": "reported" if both else "unknown", "text": f"{first['text']} {second['text']}"}
    hub.tasks.spawn(_on_arrival(hub, travel, later))
    return first | {
        "result": "unknown",
        "text": f"{first['text']} Once there, it is set to {phrase(later.parameters)}.",
    }


def travels(hub: Hub, entity_id: str) -> bool:
    device = hub.commands.devices.get(entity_id)
    return device is not None and may_be_on_its_way(device, hub.clock.now())


async def _on_arrival(hub: Hub, travel: Command, later: Command) -> None:
    """Send `later` once the travel has ended, unless that failed, was stopped or gave way to another command."""
    while travels(hub, travel.entity_id):  # noqa: ASYNC110
        await asyncio.sleep(LOOK_AGAIN)
    device = hub.commands.devices.get(travel.entity_id)
    last = device.commands[-1] if device and device.commands else None
    ours = last is not None and (last.actor, last.parameters) == (travel.actor, travel.parameters)
    if last and ours and last.phase in (Phase.DONE, Phase.UNCONFIRMED):
        hub.commands.submit(later)


async def carry_out(hub: Hub, command: Command, account: Account) -> CommandResult:
    """Submit a person's command and say what came of it. Raises a `Refusal` if it was not sent, or failed."""
    entity = hub.layout.entities.get(command.entity_id)
    if entity and (objection := account.objection(hub, entity, command.parameters)):
        raise Refusal(Cause.NOT_PERMITTED, objection)
    hub.heart.catch_up(hub.heart.movers(command.entity_id))
    verdict = hub.commands.submit(command)
    if verdict.code is Reason.ALREADY_SO:
        return _result(hub, command, account, "reported", verdict.text)
    if verdict.code not in _ON_ITS_WAY:
        if account.role == "guest":  # the reason may tell of a goal, or of another room
            raise Refusal(Cause.NOT_PERMITTED, f"{hub.layout.called(command.entity_id)} cannot be set so just now")
        raise Refusal(Cause.NOT_PERMITTED, hub.with_end(verdict.text, verdict.until))
    state, confirmed = await hub.commands.outcome(command)
    entity = hub.layout.entities.get(command.entity_id)
    name = hub.layout.called(command.entity_id)
    what = phrase(command.parameters, entity)
    if confirmed:
        what = phrase(_as_reported(hub, command), entity)
        return _result(
            hub,
            command,
            account,
            "reported",
            f"{name} reports {what}" if state.landing is None else f"{name} is near {what}",
        )
    if state.phase in (Phase.TRAVELLING, Phase.STOPPING):
        return _result(hub, command, account, "unknown", describe(Reason.TRAVELLING, state, name))
    if state.phase is Phase.SUPERSEDED:
        raise Refusal(Cause.NO_ANSWER, f"{what} was sent to {name}, and a newer command took its place")
    if state.phase is Phase.REVERSED:
        raise Refusal(Cause.NO_ANSWER, describe(reason_of(state), state, name))
    if state.phase not in OPEN and state.phase is not Phase.UNCONFIRMED:
        raise Refusal(Cause.NO_ANSWER, f"{name} was not set: {state.detail or 'it had no effect'}")
    if state.phase is Phase.SENT and not hub.commands.is_so(command, on_hearsay=True):
        times = "once" if state.tries == 1 else f"{state.tries} times"
        raise Refusal(Cause.NO_ANSWER, f"{what} was sent to {name} {times}, and it has not answered")
    return _result(hub, command, account, "unknown", f"{what} was sent to {name}, and nothing confirms the effect")


def _as_reported(hub: Hub, command: Command) -> Json:
    """A thermostat that is asked for 21.3 is sent the nearest step, and reports that."""
    parameters = dict(command.parameters)
    for name in parameters:
        key = command.entity_id, name
        spec = hub.world.spec(key)
        value = hub.world.read(key, hub.clock.now()).value
        if spec and spec.step and value is not None and spec.same(value, parameters[name]):
            parameters[name] = value
    return parameters


def _result(
    hub: Hub, command: Command, account: Account, result: Literal["reported", "unknown"], text: str
) -> CommandResult:
    id = command.entity_id
    entity = hub.layout.entities.get(id)
    if capability := entity and hub.registry.capability(entity, command.family):
        own = claim_of(command.actor.name, id, command.parameters, capability)
        against = (claim.goal_id for claim in hub.commands.claims.on(id) if conflict(own, claim, capability))
        if goal := next((goal_id for goal_id in against if _moves_back(hub, goal_id, id)), None):
            who = "a goal" if account.role == "guest" else f"the goal {goal}"
            text += f"; {who} yields to no one, and will move it back"
    return {"device": hub.layout.name(id), "result": result, "text": f"{text}."}


def _moves_back(hub: Hub, goal_id: str, entity_id: str) -> bool:
    """A goal that lacks evidence keeps its claims, but does not act on them."""
    goal = hub.heart.goals[goal_id]
    return goal.status.status is not Status.UNCERTAIN and entity_id not in hub.heart.holds(goal)
