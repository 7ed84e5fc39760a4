"""Refusals: the ways in which the hub says no, each with its exit status."""

from enum import IntEnum


class Cause(IntEnum):
    INVALID_FILE = 3
    NO_HUB = 4
    ALREADY_RUNNING = 5
    UNKNOWN_NAME = 6
    STORE_UNUSABLE = 7
    NOT_PERMITTED = 8
    CONFLICT = 9
    INVALID_VALUE = 10
    NO_ANSWER = 11
    UNHEALTHY = 12
    NO_REPOSITORY = 13
    COMMAND_FAILED = 14
    TIMED_OUT = 15
    INTERRUPTED = 16
    NO_CHANGE = 17
    BAD_ANCHOR = 18
    LOOP = 19
    NO_MODEL = 20
    MODEL_FAILED = 21


class Refusal(Exception):
    """One or more details, each a line that the owner can act on."""

    def __init__(self, cause: Cause, *details: str) -> None:
        super().__init__("\n".join(details))
        self.cause = cause
        self.details = details
