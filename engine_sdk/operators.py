"""The operators of a condition, and the shape of each: how many arguments it takes, and what its `value` is.

To add one, name it in `Operator` and give it a row in `SHAPES`. `tests/hub/goals/test_operators.py` then fails until
it can be evaluated and put into words.
"""

import math
from collections.abc import Mapping
from typing import Literal, NamedTuple

Operator = Literal[
    "const", "read", "list",
    "+", "-", "*", "/", "min", "max", "abs",
    "==", "!=", "<", "<=", ">", ">=", "in", "between",
    "not", "and", "or", "if", "unknown",
    "held", "after", "toggle", "was", "changed", "count",
    "every", "member", "prefer", "level", "while_on", "restore",
    "press", "keys", "key", "intent",
    "name", "any",
]  # fmt: skip


class Shape(NamedTuple):
    """What a node with one operator must look like."""

    least_args: int
    most_args: float
    value: Literal["seconds", "text"] | None = None
    """What its `value` must be. None if nothing is asked of it."""
    part_of: Operator | None = None
    """It has no value by itself, and stands only among the arguments of this operator."""
    parsed_only: bool = False
    """The parser writes it, and it is gone once names are bound to entities."""


_NO_ARGS = Shape(0, 0)
_ONE = Shape(1, 1)
_TWO = Shape(2, 2)
_THREE = Shape(3, 3)
_TWO_OR_MORE = Shape(2, math.inf)
_ANY_NUMBER = Shape(0, math.inf)
_TIMED = Shape(1, 1, "seconds")

SHAPES: Mapping[Operator, Shape] = {
    "const": _NO_ARGS,  # `value`
    "read": _NO_ARGS,  # the reading `property` of `entity_id`
    "list": Shape(0, math.inf, part_of="in"),
    # Arithmetic, comparisons and logic have three values: true, false and unknown.
    "+": _TWO,
    "-": _TWO,
    "*": _TWO,
    "/": _TWO,
    "min": _TWO_OR_MORE,
    "max": _TWO_OR_MORE,
    "abs": _ONE,
    "==": _TWO,
    "!=": _TWO,
    "<": _TWO,
    "<=": _TWO,
    ">": _TWO,
    ">=": _TWO,
    "in": _TWO,  # `args[0]` equals an item of the list `args[1]`
    "between": _THREE,  # the clock `args[0]` is in the span from `args[1]` to `args[2]`
    "not": _ONE,
    "and": _ANY_NUMBER,
    "or": _ANY_NUMBER,
    "if": _THREE,  # `args[0]` while `args[2]` is true, and `args[1]` while it is false
    "unknown": _ONE,  # whether its argument is unknown
    # These remember earlier values of their argument.
    "held": _TIMED,  # it has been true for `value` seconds
    "after": _TIMED,  # it turned true within the last `value` seconds
    "toggle": _ONE,  # flips each time it turns true
    "was": _ONE,  # its value when the goal's guard rose
    "changed": _ONE,  # true for one step each time it changes
    "count": _TIMED,  # how often it turned true in the last `value` seconds
    # The hub writes these when it compiles a goal.
    "every": _ANY_NUMBER,  # at least one member of the group `value` can be reached, and all such members hold
    "member": Shape(1, 1, part_of="every"),  # its argument, for the group's member `entity_id`
    "prefer": _THREE,  # the learned number `args[1]` while `args[2]` is true, else the written one, `args[0]`
    "level": _TWO,  # the reading `args[0]`, or 0 while `args[1]` says that its entity is off
    "while_on": _TWO,  # `args[0]`, or true while `args[1]` says that the lamp `entity_id` is off
    "restore": _NO_ARGS,  # the whole condition of `otherwise = "restore"`
    # A remote's goal.
    "press": _ANY_NUMBER,  # its guard: a press of `entity_id`, on the button `value` if any, while `args` hold
    "keys": _ANY_NUMBER,  # its effect: the things that it controls, and then its keys
    "key": Shape(0, math.inf, "text", part_of="keys"),  # what the action `value` asks for: conditions, or an intent
    "intent": Shape(0, 0, "text", part_of="key"),  # a word such as "toggle", for all that the remote controls
    # What the owner wrote, before it is bound.
    "name": Shape(0, 0, "text", parsed_only=True),  # `value` is a name such as "hall.lights.on"
    "any": Shape(1, 1, parsed_only=True),  # its argument holds for some member of a group
}
