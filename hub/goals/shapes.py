"""Checks a condition that the hub has not just compiled itself: one from a plugin, or from the store."""

import math
from typing import Annotated

from pydantic import AfterValidator

from engine_sdk import ConditionV1, GoalSpecV2, Operator
from engine_sdk.operators import SHAPES


def check_shape(node: ConditionV1, parent: Operator | None = None) -> None:
    """Raises `ValueError` unless each node has a known operator, and the shape that `SHAPES` gives for it."""
    shape = SHAPES.get(node.op)
    if shape is None or shape.parsed_only:
        raise ValueError(f"{node.op!r} is not an operator of a bound condition")
    if not shape.least_args <= len(node.args) <= shape.most_args:
        or_more = " or more" if shape.most_args == math.inf else ""
        raise ValueError(f"the number of arguments of {node.op!r} is {shape.least_args}{or_more}, not {len(node.args)}")
    if shape.value == "seconds" and not isinstance(node.value, int | float):
        raise ValueError(f"the value of {node.op!r} must be a number of seconds")
    if shape.value == "text" and not isinstance(node.value, str):
        raise ValueError(f"the value of {node.op!r} must be text")
    if shape.part_of and shape.part_of != parent:
        raise ValueError(f"{node.op!r} stands only within {shape.part_of!r}")
    if node.op == "in" and [arg.op == "list" for arg in node.args] != [False, True]:
        raise ValueError("'in' takes a value and a 'list'")
    if node.op == "every" and any(arg.op != "member" for arg in node.args):
        raise ValueError("each argument of 'every' must be a 'member'")
    for arg in node.args:
        check_shape(arg, node.op)


def _checked_value(node: ConditionV1) -> ConditionV1:
    """Check the shape of an alert's value or a declaration, which may be a bare list of readings."""
    for part in node.args if node.op == "list" else (node,):
        check_shape(part)
    return node


def checked_goal(goal: GoalSpecV2) -> GoalSpecV2:
    for condition in goal.conditions():
        check_shape(condition)
    for value in goal.alert_values.values():
        _checked_value(value)
    return goal


# For the fields of a stored record. The check runs when the store reads the record, and at no other time.
CheckedCondition = Annotated[ConditionV1, AfterValidator(_checked_value)]
CheckedGoal = Annotated[GoalSpecV2, AfterValidator(checked_goal)]
