"""When a command is judged, and when one that has not taken effect is sent again."""

import math
import zlib

ECHO_WINDOW = 15.0  # how late a device may repeat what it was told
CROSSING = 5.0  # a report that comes sooner after a command may have crossed it
STEPS = (1, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144)
UNKNOWN_UNIT = 2.0
LEAST_UNIT = 0.5
LONGEST_WAIT = 60.0
DEGRADED_AFTER_TRIES = 10  # unanswered tries after which a goal is degraded
MAX_FAILURES = 3
MAX_TRIES = 30
PROBE_EVERY = 600.0
MAX_SETTLING_SLACK = 0.5
MAX_BURST = 60  # commands to one entity within the echo window; only goals that feed each other get there


def retry_after(tries: int, answer_time: float | None, attempt_id: str) -> float:
    """The seconds to wait after the `tries`-th try. The jitter comes from the id, so that this stays pure."""
    if tries >= MAX_TRIES:
        return PROBE_EVERY
    unit = UNKNOWN_UNIT if answer_time is None else max(3 * answer_time, LEAST_UNIT)
    jitter = 1 + zlib.crc32(attempt_id.encode()) % 100 / 1000
    return min(STEPS[min(max(tries, 1), len(STEPS)) - 1] * unit * jitter, LONGEST_WAIT)


def settled_by(since: float, seconds: float) -> float:
    """Return when the settling time ends.

    It is rounded up by at most a quarter, so that commands that left close together share one wake of the hub.
    """
    grid = min(seconds / 4, MAX_SETTLING_SLACK)
    return math.ceil((since + seconds) / grid) * grid if grid else since


def usual_answer_time(usual: float | None, latest: float) -> float:
    return round(latest if usual is None else usual + (latest - usual) / 4, 3)
