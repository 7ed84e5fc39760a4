"""A command's state in words, for a verdict or for the person who gave it."""

from hub.commands.machine import CommandState
from hub.reasons import Reason
from hub.words import phrase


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
