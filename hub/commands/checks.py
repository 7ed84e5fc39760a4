"""What stands between a command and its device: people, other goals, earlier tries, budgets and policy. Pure."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from engine_sdk import (
    AVAILABLE,
    JAMMED,
    ActionRequestV1,
    AutonomyModeV1,
    ContractError,
    EntityV1,
    Handling,
    InvocationModeV2,
    PolicyDecisionV1,
    ProposedActionV1,
    RiskClass,
    WorldSnapshotV2,
)
from hub.actors import IN_PERSON, ActorKind
from hub.authority import policy
from hub.authority.admission import concretize
from hub.authority.mandate import Mandate
from hub.authority.run_limits import run_objections
from hub.commands import pacing
from hub.commands.already_so import is_so, may_have_left
from hub.commands.attribution import is_near
from hub.commands.budgets import HOUR, Spending
from hub.commands.claims import Claim, conflict, winner_over
from hub.commands.command import Command, Verdict
from hub.commands.device import DeviceState
from hub.commands.holds import hold_ends, yield_seconds
from hub.commands.machine import BUSY_FOR, FADE_PAUSE, OPEN, OUTGOING, CommandState, Landing, Phase, Traits, reason_of
from hub.commands.wording import describe
from hub.plugins.hosted import PluginFault
from hub.plugins.registry import Capability
from hub.reasons import Reason
from hub.settings import DeviceSettings
from hub.words import DAY, phrase

AFTER_A_FAULT = 30.0
PERSON_TRIES = 3
_TIMER_DRIFT = 5.0
_FIRST_PROGRESS = 5.0  # a device that is known to report its travel does so within this


@dataclass(slots=True)
class CheckInput:
    """All that the checks look at."""

    command: Command
    id: str
    name: str
    entity: EntityV1
    capability: Capability
    handling: Handling
    device: DeviceState
    limits: DeviceSettings
    snapshot: WorldSnapshotV2
    mandate: Mandate
    claim: Claim
    rivals: Sequence[Claim]
    spending: Spending
    interlock: str | None
    """The name of a reading that keeps goals from securing the entity."""
    mode: AutonomyModeV1
    mode_epoch: int
    clock_trusted: bool
    settled_at: float


class Clearance(NamedTuple):
    """A request that policy has allowed, in the SDK's records."""

    proposal: ProposedActionV1
    request: ActionRequestV1
    decision: PolicyDecisionV1
    earlier: CommandState | None
    """The attempt that it repeats."""


def held(name: str, device: DeviceState, until: float) -> Verdict:
    text = f"{device.moved_by or 'a person'} moved {name}, so it is on hold"
    return Verdict(Reason.HELD, text, until, until, detail=device.moved_by)


def outranked(name: str, rival: Claim) -> Verdict:
    return Verdict(Reason.OUTRANKED, f"it yields {name} to the goal {rival.goal_id}", detail=rival.goal_id)


def unreachable(name: str) -> Verdict:
    return Verdict(Reason.UNREACHABLE, f"{name} is unreachable")


def check(inputs: CheckInput) -> tuple[Verdict, Clearance | None]:
    """The verdict on a command, and a clearance if it is to be sent now.

    Three earlier commands matter, here and below. `last` is the latest one in the same conflict domain. `same` is
    that one if it asked for the same parameters. `ongoing` is that one if this submission would be a retry of it.
    """
    command = inputs.command
    device = inputs.device
    last = device.command(inputs.claim.domain)
    if command.actor.kind in IN_PERSON:
        return _for_person(inputs, last)
    if is_so(inputs.snapshot, command.entity_id, command.parameters) and not _must_be_sent_anyway(inputs):
        return Verdict(Reason.ALREADY_SO), None
    same = last if last and last.parameters == command.parameters else None
    tries_count_from = command.terms.since if command.terms else 0
    ongoing = same if same and same.sent_at >= tries_count_from else None
    if inputs.snapshot.now >= _restart_at(inputs, same):
        ongoing = None  # a fresh start, and no retry
    if verdict := _left_alone(inputs, same, ongoing) or _obstacle(inputs):
        return verdict, None
    if same and same.phase in OUTGOING:
        verdict, clearance = _admit(inputs, None, approved=same.traits.approved)
        return (_verdict_of_attempt(inputs, same)._replace(stands=True) if clearance else verdict), None
    if verdict := _too_soon(inputs, last, ongoing) or _over_budget(inputs, ongoing):
        return verdict, None
    return _admit(inputs, ongoing, approved=bool(command.terms and command.terms.approved))


def traits_of(inputs: CheckInput, request: ActionRequestV1) -> Traits:
    command = inputs.command
    spec = inputs.capability.spec
    handling = inputs.handling
    device = inputs.device
    properties = inputs.entity.properties
    travel = handling.travel_seconds
    if device.reports_travel:
        least_wait = min(travel, _FIRST_PROGRESS)
    else:  # how long a move takes depends on how far it is, if the device can stop anywhere
        least_wait = travel if handling.stoppable or device.answer_time is None else 0
    max_tries = None
    if command.actor.kind in IN_PERSON:  # asking in person is an approval, and that is for one command
        max_tries = 1 if inputs.capability.risk(request.parameters) is RiskClass.HIGH else PERSON_TRIES
    return Traits(
        idempotent=spec.idempotent,
        toggles=inputs.entity.toggles,
        dangerous=handling.dangerous,
        stoppable=handling.stoppable,
        task=spec.invocation_mode is InvocationModeV2.TASK,
        answers=any(name in properties and not properties[name].event for name in command.parameters),
        settle=spec.settle_ms / 1000,
        travel=travel,
        least_wait=least_wait,
        fade=request.parameters.get(handling.fade_parameter, 0),
        answer_time=device.answer_time,
        max_tries=max_tries,
        approved=bool(command.terms and command.terms.approved),
    )


def _for_person(inputs: CheckInput, last: CommandState | None) -> tuple[Verdict, Clearance | None]:
    """A person overrules the readings and everyday goals, but not protective goals, policy or the device's limits."""
    command = inputs.command
    if inputs.mode in (AutonomyModeV1.OBSERVE, AutonomyModeV1.PAUSED):
        return Verdict(Reason.HUB_STOPPED, f"the hub is in the mode {inputs.mode}, and sends nothing"), None
    if verdict := _protected(inputs):
        return verdict, None
    if not inputs.snapshot.value(command.entity_id, AVAILABLE):
        return unreachable(inputs.name), None
    # A command that sets no property is a stop, and a travelling device can always be stopped.
    stops = inputs.entity.properties.keys().isdisjoint(command.parameters)
    if last and last.exclusive and not (stops and last.phase is Phase.TRAVELLING):
        return _under_way(inputs), None
    same = last if last and last.parameters == command.parameters else None
    if same and same.phase in OPEN and (same.traits.once or same.phase is Phase.TRAVELLING):
        return _verdict_of_attempt(inputs, same), None
    if command.repeats and is_so(inputs.snapshot, command.entity_id, command.parameters, on_hearsay=True):
        return _assumed(inputs), None
    if inputs.entity.toggles and not stops:  # a pulse would do the opposite
        if verdict := _on_the_move(inputs, last, FADE_PAUSE):
            return verdict, None
        if is_so(inputs.snapshot, command.entity_id, command.parameters):
            return Verdict(Reason.ALREADY_SO, f"{inputs.name} is {phrase(command.parameters)} already"), None
    return _admit(inputs, same if command.repeats else None, approved=False)


def _protected(inputs: CheckInput) -> Verdict | None:
    firm = (claim for claim in inputs.rivals if claim.firm and conflict(inputs.claim, claim, inputs.capability))
    if rival := max(firm, key=lambda each: each.rank, default=None):
        keeps = f"the protective goal {rival.goal_id} keeps {inputs.name} {phrase(rival.parameters, inputs.entity)}"
        text = f"{keeps}; to overrule it, run: engine goals pause {rival.goal_id}"
        return Verdict(Reason.PROTECTED, text, detail=rival.goal_id)
    return None


def _must_be_sent_anyway(inputs: CheckInput) -> bool:
    """The readings show the parameters, but the device may have moved unseen, or its timer would stop it early."""
    capability = inputs.capability
    device = inputs.device
    parameters = inputs.command.parameters
    if device.duty.unanswered_start_at is not None:
        return capability.rests(parameters) and not inputs.entity.toggles
    if may_have_left(device, inputs.snapshot, inputs.entity.id, parameters):
        return True
    if device.timer_ends_at is None or not capability.runs(parameters):
        return False
    seconds = _timer_seconds(inputs)
    return seconds is not None and inputs.snapshot.now + seconds > device.timer_ends_at + _TIMER_DRIFT


def _left_alone(inputs: CheckInput, same: CommandState | None, ongoing: CommandState | None) -> Verdict | None:
    """Do not repeat a command whose travel was reversed, or that already came as near as the device gets."""
    if ongoing and ongoing.phase is Phase.REVERSED:
        return _verdict_of_attempt(inputs, ongoing)
    if same and same.phase is Phase.DONE and same.landing is Landing.NEAR:
        snapshot = inputs.snapshot
        entity = inputs.entity
        shown = ((name, value) for name, value in same.parameters.items() if name in entity.properties)
        if all(is_near(entity.properties[name], snapshot.value(entity.id, name), value) for name, value in shown):
            return Verdict(Reason.NEAR_ENOUGH, f"{inputs.name} is as near to {phrase(same.parameters)} as it gets")
    return None


def _obstacle(inputs: CheckInput) -> Verdict | None:
    command = inputs.command
    terms = inputs.command.terms
    if not inputs.snapshot.value(command.entity_id, AVAILABLE):
        return unreachable(inputs.name)
    if terms is None:  # the hub ends a run whoever else wants the device
        return None
    if inputs.mode is AutonomyModeV1.PAUSED:
        return Verdict(Reason.HUB_STOPPED, "the hub is paused")
    seconds = yield_seconds(terms.yielding, inputs.handling, command.parameters)
    if until := hold_ends(inputs.device, terms.yielding, seconds, inputs.snapshot.now):
        return held(inputs.name, inputs.device, until)
    if terms.pressed_at is not None:
        return _protected(inputs)
    if inputs.rivals and (rival := winner_over(inputs.claim, inputs.rivals, inputs.capability)):
        return outranked(inputs.name, rival)
    if inputs.interlock:
        text = f"it waits to set {_what(inputs)} while {inputs.interlock} is open"
        return Verdict(Reason.INTERLOCKED, text, detail=inputs.interlock)
    return None


def _too_soon(inputs: CheckInput, last: CommandState | None, ongoing: CommandState | None) -> Verdict | None:
    """Why the command must wait for an earlier one, or for the device to finish what it is doing."""
    command = inputs.command
    device = inputs.device
    snapshot = inputs.snapshot
    now = inputs.snapshot.now
    if last and last.phase is Phase.IN_DOUBT:
        return _verdict_of_attempt(inputs, last)
    if last and (last.phase in OUTGOING or (last.exclusive and last is not ongoing)):
        return _under_way(inputs)
    if last and last.phase in OPEN and last.parameters == command.parameters and last.phase is not Phase.SETTLING:
        ongoing = ongoing or (last if last.traits.once or last.moved_at is not None else None)
    if verdict := _unproven(inputs, last):
        return verdict
    if ongoing and (now < ongoing.retry_at or ongoing.exclusive):
        return _verdict_of_attempt(inputs, ongoing)
    if ongoing and device.activity == JAMMED and ongoing.tries >= pacing.MAX_FAILURES:
        return Verdict(Reason.JAMMED, f"setting {_what(inputs)} failed: it is jammed")
    if verdict := _on_the_move(inputs, last, inputs.handling.travel_seconds):
        return verdict
    starting = now < inputs.settled_at and command.terms is not None and command.terms.resumed
    unheard = starting and any(snapshot.value(command.entity_id, name) is None for name in command.parameters)
    if unheard and command.parameters.items() <= device.state.items():
        return Verdict(Reason.STARTING, f"waiting to hear from {inputs.name}", again_at=inputs.settled_at)
    if len(device.commands) >= pacing.MAX_BURST:
        free_at = device.commands[-pacing.MAX_BURST].sent_at + pacing.ECHO_WINDOW
        if now < free_at:
            return Verdict(Reason.TOO_FAST, f"{inputs.name} is being switched to and fro too fast", again_at=free_at)
    return None


def _unproven(inputs: CheckInput, last: CommandState | None) -> Verdict | None:
    """Nothing shows how the device is, and sending the command again would not help or could do harm."""
    snapshot = inputs.snapshot
    unheard = last and last.phase not in OPEN and last.retry_at == math.inf and last.sent_at > inputs.device.heard_at
    if unheard and inputs.entity.toggles:
        return Verdict(Reason.NO_ANSWER, f"{inputs.name} has not answered a toggle, and a second might undo it")
    if _is_wanted_anew(inputs, last):
        return None
    again_at = _restart_at(inputs, last)
    if _is_assumed(inputs) and snapshot.now < again_at:
        return _assumed(inputs)._replace(again_at=again_at)
    return None


def _is_assumed(inputs: CheckInput) -> bool:
    asked = inputs.snapshot, inputs.command.entity_id, inputs.command.parameters
    return is_so(*asked, on_hearsay=True) and not is_so(*asked)


def _restart_at(inputs: CheckInput, last: CommandState | None) -> float:
    """When to start again what is only taken to be running, and may have stopped by itself."""
    every = inputs.handling.restarted_every
    lapses = every and inputs.capability.runs(inputs.command.parameters) and _is_assumed(inputs)
    return last.sent_at + every if last and lapses else math.inf


def _is_wanted_anew(inputs: CheckInput, last: CommandState | None) -> bool:
    """Whether the guard has turned since the last command, and sending that command again can do no harm."""
    terms = inputs.command.terms
    if last is None or terms is None:
        return False
    return last.traits.idempotent and not last.traits.once and last.sent_at < terms.since


def _on_the_move(inputs: CheckInput, last: CommandState | None, after_a_person: float) -> Verdict | None:
    """Wait for a device that is moving.

    One that toggles may move without reporting it, so it counts as moving for `after_a_person` seconds after a person
    has moved it.
    """
    device = inputs.device
    if device.busy_since is not None and not _may_interrupt(inputs, last):
        until = device.busy_since + BUSY_FOR
    elif device.moved_by_hand_at is not None and inputs.entity.toggles and inputs.handling.travel_seconds:
        until = device.moved_by_hand_at + after_a_person
    else:
        return None
    return (
        Verdict(Reason.BUSY, f"{inputs.name} is on the move", again_at=until) if inputs.snapshot.now < until else None
    )


def _may_interrupt(inputs: CheckInput, last: CommandState | None) -> bool:
    """Whether a command may be sent to a device that is on its way somewhere else."""
    if inputs.entity.toggles or (last and last.busy and last.parameters == inputs.command.parameters):
        return False
    in_person = inputs.command.terms is None or inputs.command.terms.pressed_at is not None
    return in_person or (inputs.claim.firm and not inputs.handling.dangerous) or bool(last and last.busy)


def _over_budget(inputs: CheckInput, ongoing: CommandState | None) -> Verdict | None:
    terms = inputs.command.terms
    spent = inputs.spending
    now = inputs.snapshot.now
    if terms is None or (inputs.device.run and inputs.capability.rests(inputs.command.parameters)):
        return None  # no budget keeps a run from ending
    if terms.actions_per_hour is not None and len(recent := spent.actions_at(now)) >= terms.actions_per_hour:
        return _spent(f"{terms.actions_per_hour} actions an hour", recent[0] + HOUR if recent else None)
    calls = spent.brain_calls_at(now)
    if terms.brain_calls_per_day is not None and calls >= terms.brain_calls_per_day and not ongoing:
        return _spent(f"{terms.brain_calls_per_day} brain calls a day", spent.day_began_at + DAY if calls else None)
    return None


def _spent(budget: str, until: float | None) -> Verdict:
    return Verdict(Reason.BUDGET_SPENT, f"its budget of {budget} is spent", until, until or math.inf, detail=budget)


class CircleError(ContractError):
    """The goal was stopped for setting house values in a circle."""


def _admit(inputs: CheckInput, ongoing: CommandState | None, *, approved: bool) -> tuple[Verdict, Clearance | None]:
    """Turn the command into a proposal and a request, and put that to policy."""
    command = inputs.command
    snapshot = inputs.snapshot
    capability = inputs.capability
    cause = inputs.command.cause
    parameters: Mapping[str, Any] = command.parameters
    if seconds := _timer_seconds(inputs):
        parameters = {**parameters, capability.spec.timer_parameter: seconds}
    if _may_fade(inputs):
        parameters = {**parameters, inputs.handling.fade_parameter: command.fade}
    proposal = ProposedActionV1(
        id=inputs.id,
        goal_id=command.actor.goal_id or f"({command.actor.name})",
        desired_effect_id=cause.effect_id,
        capability_family=capability.spec.family,
        target_id=inputs.entity.target_id,
        entity_id=command.entity_id,
        semantic_parameters=parameters,
        snapshot_id=snapshot.id,
        proposed_by=cause.proposed_by or command.actor.name,
        rationale=cause.rationale,
        autonomy_binding=inputs.mandate.binding,
    )
    try:
        request = concretize(proposal, snapshot, capability)
    except CircleError as circle:
        return Verdict(Reason.CIRCLE, str(circle), again_at=snapshot.now + AFTER_A_FAULT), None
    except (ContractError, PluginFault) as fault:
        text = f"{inputs.name} cannot be set: {fault}"
        return Verdict(Reason.PLUGIN_FAULT, text, again_at=snapshot.now + AFTER_A_FAULT, detail=text), None
    wall = snapshot.wall if inputs.clock_trusted else None
    facts = policy.PolicyInput(
        request, inputs.entity, capability, inputs.mandate, snapshot.now, wall, inputs.mode_epoch, approved
    )
    decision = policy.decide(facts, _circumstances(inputs))
    if decision.outcome is not policy.ALLOW:
        return _refused(inputs, decision), None
    clearance = Clearance(proposal, request, decision, ongoing)
    if inputs.mode is AutonomyModeV1.OBSERVE:
        return Verdict(Reason.OBSERVING, f"it would set {_what(inputs)}"), clearance
    verdict = (
        _verdict_of_attempt(inputs, ongoing._replace(tries=ongoing.tries + 1))
        if ongoing and ongoing.tries
        else Verdict(Reason.SENDING, f"setting {_what(inputs)}")
    )
    if verdict.code is Reason.STALLED:
        verdict = Verdict(Reason.SENDING, f"setting {_what(inputs)}")
    return Verdict(verdict.code, verdict.text, sent=True, stands=True, detail=verdict.detail), clearance


def _circumstances(inputs: CheckInput) -> Iterator[policy.Objection]:
    command = inputs.command
    capability = inputs.capability
    terms = inputs.command.terms
    if terms:
        yield from terms.constraint()
    stops = capability.rests(command.parameters)
    overrules_min_on = terms.protective if terms else command.actor.kind is ActorKind.HUB
    if inputs.limits.limits_runs and capability.rest and not (stops and overrules_min_on):
        opposite = (sent.sent_at for sent in inputs.device.unanswered() if capability.rests(sent.parameters) != stops)
        yield from run_objections(
            inputs.device.duty, inputs.limits, stops, max(opposite, default=None), inputs.snapshot.now
        )


def _refused(inputs: CheckInput, decision: PolicyDecisionV1) -> Verdict:
    what = _what(inputs)
    why = "; ".join(decision.reasons)
    if decision.outcome is policy.DENY:
        return Verdict(Reason.DENIED, f"it may not set {what}: {why}", detail=why)
    if decision.outcome is policy.DEFER:
        text = f"it waits to set {what}: {why}"
        return Verdict(Reason.DEFERRED, text, decision.until, decision.until or math.inf, detail=why)
    if inputs.mode is AutonomyModeV1.OBSERVE:
        return Verdict(Reason.OBSERVING, f"it would ask for approval to set {what}")
    return Verdict(Reason.NEEDS_APPROVAL, f"it needs approval to set {what}: {why}", proposal_id=inputs.id)


def _verdict_of_attempt(inputs: CheckInput, state: CommandState) -> Verdict:
    code = reason_of(state)
    again_at = math.inf if state.exclusive else state.retry_at
    detail = state.detail if code in (Reason.NO_EFFECT, Reason.STALLED, Reason.RETRYING) else ""
    return Verdict(code, describe(code, state, inputs.name), again_at=again_at, detail=detail)


def _under_way(inputs: CheckInput) -> Verdict:
    return Verdict(Reason.UNDER_WAY, f"a command to {inputs.name} is under way")


def _assumed(inputs: CheckInput) -> Verdict:
    return Verdict(Reason.ASSUMED, f"{inputs.name} is taken to be as asked, but has not said so itself")


def _timer_seconds(inputs: CheckInput) -> int | None:
    """The seconds for the device's own timer, so that the run ends on time even if the hub is dead by then."""
    spec = inputs.capability.spec
    now = inputs.snapshot.now
    terms = inputs.command.terms
    device = inputs.device
    if not (inputs.entity.has_timer and spec.timer_parameter and inputs.capability.runs(inputs.command.parameters)):
        return None
    contract = inputs.mandate.contracts.get(spec.family)
    if contract is None or not contract.grants(spec.timer_parameter):
        return None
    # The goal's end is rounded up and the limit down, so that neither is crossed.
    spans = [math.ceil(terms.wanted_until - now)] if terms and terms.wanted_until < math.inf else []
    if max_on := inputs.limits.max_on:
        # A start that was never answered may have been carried out, and a retry must not wind its timer back.
        tried = (sent.sent_at for sent in device.unanswered() if now - sent.sent_at <= pacing.ECHO_WINDOW)
        spans.append(math.floor((device.duty.started_at or min(tried, default=now)) + max_on - now))
    longest = min(
        spec.limits.get(spec.timer_parameter, {}).get("max", math.inf),
        inputs.entity.limits.get(spec.timer_parameter, (0, math.inf))[1],
    )
    return max(min(spans), 1) if spans and min(spans) <= longest else None


def _may_fade(inputs: CheckInput) -> bool:
    name = inputs.handling.fade_parameter
    family = inputs.capability.spec.family
    return inputs.command.fade is not None and name in inputs.entity.limits and inputs.mandate.grants(family, name)


def _what(inputs: CheckInput) -> str:
    return f"{inputs.name} to {phrase(inputs.command.parameters, inputs.entity)}"
