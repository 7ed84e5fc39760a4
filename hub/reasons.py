"""A code for each reason why a command or a goal stands as it does. Programs go by the code, people by the sentence."""

from enum import StrEnum, auto


class Reason(StrEnum):
    """The code for why a command or a goal stands as it does."""

    # Nothing needs sending.
    ALREADY_SO = auto()
    NEAR_ENOUGH = auto()

    # A command is on its way.
    SENDING = auto()
    RETRYING = auto()
    TRAVELLING = auto()
    UNDER_WAY = auto()

    # A command has to wait.
    BUSY = auto()
    HELD = auto()
    OUTRANKED = auto()
    PROTECTED = auto()
    INTERLOCKED = auto()
    DEFERRED = auto()
    NEEDS_APPROVAL = auto()
    REJECTED = auto()
    OBSERVING = auto()
    HUB_STOPPED = auto()

    # Nothing shows how a device is.
    UNREACHABLE = auto()
    STARTING = auto()
    ASSUMED = auto()
    IN_DOUBT = auto()
    UNCONFIRMED = auto()

    # A command failed, or may not be sent.
    NO_ANSWER = auto()
    NO_EFFECT = auto()
    JAMMED = auto()
    STALLED = auto()
    REVERSED = auto()
    TOO_FAST = auto()
    BUDGET_SPENT = auto()
    DENIED = auto()
    CIRCLE = auto()
    PLUGIN_FAULT = auto()

    # Of a goal as a whole.
    MET = auto()
    FIRED = auto()
    WORKING = auto()
    SPREADING = auto()
    NOT_LOOKED_AT = auto()
    OUTSIDE_GUARD = auto()
    NOT_YET = auto()
    GOAL_PAUSED = auto()
    HOUSE_PAUSED = auto()
    NO_EVIDENCE = auto()
    SENSOR_SILENT = auto()
    NOT_MET = auto()
    STUCK = auto()
    MANDATE_VOID = auto()
    STEP_FAILED = auto()
    ACHIEVED = auto()
    ENDED_BY_UNTIL = auto()
    EXPIRED = auto()
