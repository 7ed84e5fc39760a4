"""When examples amount to a habit."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from hub.words import DAY

LEAST_EXAMPLES = 5
LEAST_DAYS = 3
LEAST_SHARE = 0.8
MAX_EXAMPLES = 40
MAX_AGE = 21 * DAY


@dataclass(frozen=True, slots=True)
class Example:
    id: str
    at: float
    """POSIX seconds."""
    day: int
    value: float
    context: str = ""


@dataclass(frozen=True, slots=True)
class Habit:
    value: float
    context: str
    fitting: tuple[Example, ...]

    @property
    def days(self) -> int:
        return len({example.day for example in self.fitting})


def including(examples: Sequence[Example], new: Example) -> tuple[Example, ...]:
    kept = [example for example in examples if example.id != new.id and example.at > new.at - MAX_AGE]
    return tuple(sorted([*kept, new], key=lambda example: example.at)[-MAX_EXAMPLES:])


def fitting(examples: Sequence[Example], value: float, tolerance: float) -> tuple[Example, ...]:
    return tuple(example for example in examples if abs(example.value - value) <= tolerance)


def habit_in(examples: Sequence[Example], tolerance: float, step: float) -> Habit | None:
    """People are not exact, so the commonest value is the one with the most examples near it."""
    if len(examples) < LEAST_EXAMPLES:
        return None
    near = max((fitting(examples, example.value, tolerance) for example in examples), key=len)
    middle = statistics.median(example.value for example in near)
    [(context, in_context)] = Counter(example.context for example in examples).most_common(1)
    habit = Habit(round(round(middle / step) * step, 6), context, fitting(examples, middle, tolerance))
    enough = len(habit.fitting) >= LEAST_EXAMPLES and habit.days >= LEAST_DAYS
    return habit if enough and min(len(habit.fitting), in_context) >= LEAST_SHARE * len(examples) else None
