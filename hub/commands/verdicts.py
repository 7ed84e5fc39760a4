"""The verdicts that several checks give, and a command's state in words."""

import math

from hub.commands.check_input import CheckInput
from hub.commands.claims import Claim
from hub.commands.command import Verdict
from hub.commands.device import DeviceState
from hub.commands.machine import CommandState, reason_of
from hub.reasons import Reason
from hub.words import phrase


def held(name: str, device: DeviceState, until: float) -> Verdict:
    text = f"{device.moved_by or 'a person'} moved {name}, so it is on hold"
    return Verdict(Reason.HELD, text, until, until, detail=device.moved_by)


def outranked(name: str, rival: Claim) -> Verdict:
    return Verdict(Reason.OUTRANKED, f"it yields {name} to the goal {rival.goal_id}", detail=rival.goal_id)


def unreachable(name: str) -> Verdict:
    return Verdict(Reason.UNREACHABLE, f"{name} is unreachable")


def under_way(inputs: CheckInput) -> Verdict:
    return Verdict(Reason.UNDER_WAY, f"a command to {inputs.name} is under way")


def assumed(inputs: CheckInput) -> Verdict:
    return Verdict(Reason.ASSUMED, f"{inputs.name} is taken to be as asked, but has not said so itself")


def verdict_of_attempt(inputs: CheckInput, state: CommandState) -> Verdict:
    code = reason_of(state)
    again_at = math.inf if state.exclusive else state.retry_at
    detail = state.detail if code in (Reason.NO_EFFECT, Reason.STALLED, Reason.RETRYING) else ""
    return Verdict(code, describe(code, state, inputs.name), again_at=again_at, detail=detail)


def change_in_words(inputs: CheckInput) -> str:
    """What follows "set" in a sentence, such as "hall_heater to on"."""
    return f"{inputs.name} to {phrase(inputs.command.parameters, inputs.entity)}"


def describe(code: Reason, state: CommandState, name: str) -> str:
    """How a command stands, in words."""
    what = f"{name} to {phrase(state.parameters)}"
    match code:
        case Reason.TRAVELLING:
            return f"{name} is on its way to {phrase(state.parameters)}"
        case Reason.UNDER_WAY:
            return f"a command to {name} is under way"
        case Reason.IN_DOUBT:
            return f"nothing shows yet whether {name} carried out a command"
        case Reason.UNCONFIRMED:
            return f"{name} got its command once, and nothing confirms the effect"
        case Reason.REVERSED:
            return f"{name} stopped or turned back on its way to {phrase(state.parameters)}, and is left alone"
        case Reason.JAMMED | Reason.STALLED | Reason.NO_EFFECT:
            return f"setting {what} failed: {state.detail or 'no effect'}"
        case Reason.NO_ANSWER:
            return state.detail or f"{name} does not answer"
        case Reason.RETRYING:
            return f"setting {what} again: {state.detail or 'it has not answered'}"
    return f"setting {what}"
