"""What stands between a command and its device: people, other goals, earlier tries, budgets and policy. Pure."""

import math

from engine_sdk import (
    AVAILABLE,
    JAMMED,
    AutonomyModeV1,
)
from hub.actors import IN_PERSON
from hub.commands import pacing
from hub.commands.already_so import is_so, may_have_left
from hub.commands.attribution import is_near
from hub.commands.budgets import HOUR
from hub.commands.check_input import CheckInput
from hub.commands.claims import conflict, winner_over
from hub.commands.clearance import Clearance, admit, timer_seconds
from hub.commands.command import Verdict
from hub.commands.holds import hold_ends, yield_seconds
from hub.commands.machine import BUSY_FOR, FADE_PAUSE, OPEN, OUTGOING, CommandState, Landing, Phase
from hub.commands.verdicts import assumed, change_in_words, held, outranked, under_way, unreachable, verdict_of_attempt
from hub.reasons import Reason
from hub.words import DAY, phrase

_TIMER_DRIFT = 5.0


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
        verdict, clearance = admit(inputs, None, approved=same.traits.approved)
        return (verdict_of_attempt(inputs, same)._replace(stands=True) if clearance else verdict), None
    if verdict := _too_soon(inputs, last, ongoing) or _over_budget(inputs, ongoing):
        return verdict, None
    return admit(inputs, ongoing, approved=bool(command.terms and command.terms.approved))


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
        return under_way(inputs), None
    same = last if last and last.parameters == command.parameters else None
    if same and same.phase in OPEN and (same.traits.once or same.phase is Phase.TRAVELLING):
        return verdict_of_attempt(inputs, same), None
    if command.repeats and is_so(inputs.snapshot, command.entity_id, command.parameters, on_hearsay=True):
        return assumed(inputs), None
    if inputs.entity.toggles and not stops:  # a pulse would do the opposite
        if verdict := _on_the_move(inputs, last, FADE_PAUSE):
            return verdict, None
        if is_so(inputs.snapshot, command.entity_id, command.parameters):
            return Verdict(Reason.ALREADY_SO, f"{inputs.name} is {phrase(command.parameters)} already"), None
    return admit(inputs, same if command.repeats else None, approved=False)


def _protected(inputs: CheckInput) -> Verdict | None:
    firm = (claim for claim in inputs.rivals if claim.firm and conflict(inputs.claim, claim, inputs.capability))
    if rival := max(firm, key=lambda claim: claim.rank, default=None):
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
    seconds = timer_seconds(inputs)
    return seconds is not None and inputs.snapshot.now + seconds > device.timer_ends_at + _TIMER_DRIFT


def _left_alone(inputs: CheckInput, same: CommandState | None, ongoing: CommandState | None) -> Verdict | None:
    """Do not repeat a command whose travel was reversed, or that already came as near as the device gets."""
    if ongoing and ongoing.phase is Phase.REVERSED:
        return verdict_of_attempt(inputs, ongoing)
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
        text = f"it waits to set {change_in_words(inputs)} while {inputs.interlock} is open"
        return Verdict(Reason.INTERLOCKED, text, detail=inputs.interlock)
    return None


def _too_soon(inputs: CheckInput, last: CommandState | None, ongoing: CommandState | None) -> Verdict | None:
    """Why the command must wait for an earlier one, or for the device to finish what it is doing."""
    command = inputs.command
    device = inputs.device
    snapshot = inputs.snapshot
    now = inputs.snapshot.now
    if last and last.phase is Phase.IN_DOUBT:
        return verdict_of_attempt(inputs, last)
    if last and (last.phase in OUTGOING or (last.exclusive and last is not ongoing)):
        return under_way(inputs)
    if last and last.phase in OPEN and last.parameters == command.parameters and last.phase is not Phase.SETTLING:
        ongoing = ongoing or (last if last.traits.once or last.moved_at is not None else None)
    if verdict := _unproven(inputs, last):
        return verdict
    if ongoing and (now < ongoing.retry_at or ongoing.exclusive):
        return verdict_of_attempt(inputs, ongoing)
    if ongoing and device.activity == JAMMED and ongoing.tries >= pacing.MAX_FAILURES:
        return Verdict(Reason.JAMMED, f"setting {change_in_words(inputs)} failed: it is jammed")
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
    """Return a verdict if nothing shows the device's state, and sending again would not help or could do harm."""
    snapshot = inputs.snapshot
    unheard = last and last.phase not in OPEN and last.retry_at == math.inf and last.sent_at > inputs.device.heard_at
    if unheard and inputs.entity.toggles:
        return Verdict(Reason.NO_ANSWER, f"{inputs.name} has not answered a toggle, and a second might undo it")
    if _is_wanted_anew(inputs, last):
        return None
    again_at = _restart_at(inputs, last)
    if _is_assumed(inputs) and snapshot.now < again_at:
        return assumed(inputs)._replace(again_at=again_at)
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
