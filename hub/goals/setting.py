"""Which house values a goal sets. `house.mode == 'away'` sets one; `valve.setpoint == house.comfort` only reads one."""

from collections.abc import Callable
from dataclasses import replace

from engine_sdk import ConditionV1, Operator, PropertySpec, ValueKind
from hub.errors import Cause, Refusal
from hub.goals.binding import MIRRORED
from hub.goals.house_values import fit
from hub.goals.own_readings import refuse_chasing
from hub.world.layout import Layout
from hub.world.names import HOUSE
from hub.world.setters import SETTER, VALUE, setter
from hub.world.world import FLAG

MaySet = Callable[[ConditionV1, ConditionV1 | None], bool]
"""Given the reading of a house value and what it is compared with."""


def with_setters(node: ConditionV1, layout: Layout, may_set: MaySet, wanted: bool = True) -> ConditionV1:
    """The bound effect, with a setter in the place of each value that it asks for. The layout gets those setters."""
    if node.op == "not" or node.op == ("and" if wanted else "or") or (node.op == "and" and len(node.args) == 1):
        parts = (with_setters(arg, layout, may_set, wanted != (node.op == "not")) for arg in node.args)
        return replace(node, args=tuple(parts))
    if node.op == "if":
        branches = (with_setters(arg, layout, may_set, wanted) for arg in node.args[:2])
        return replace(node, args=(*branches, node.args[2]))
    if _is_value(node):
        return _setter_of(node, layout) if may_set(node, None) else node
    if node.op not in MIRRORED and node.op != "in":
        return node
    read, other = node.args
    op: Operator = node.op
    if op != "in" and not read.reads():
        read, other, op = other, read, MIRRORED[op]
    if not (_is_value(read) and (op == "==" or not other.reads()) and may_set(read, other)):
        return node
    refuse_chasing(node, [HOUSE])
    level = _in_range(read, other, spec_of(read.property, layout)) if op == "==" and wanted else other
    return replace(node, op=op, args=(_setter_of(read, layout), level))


def spec_of(name: str, layout: Layout) -> PropertySpec:
    declared = layout.declared_names.readings.get(f"{HOUSE}.{name}")
    return declared[1] if declared else FLAG


def _is_value(node: ConditionV1) -> bool:
    return node.op == "read" and node.entity_id == HOUSE and node.property != "available"


def _setter_of(read: ConditionV1, layout: Layout) -> ConditionV1:
    if SETTER + read.property not in layout.entities:
        layout.put(setter(read.property, spec_of(read.property, layout)))
    return replace(read, entity_id=SETTER + read.property, property=VALUE)


def _in_range(read: ConditionV1, level: ConditionV1, spec: PropertySpec) -> ConditionV1:
    """Keep a level within a house value's range.

    A number that is written must fit. One that is worked out stops at the end of the range.
    """
    if spec.kind is not ValueKind.NUMBER:
        return level
    if level.op == "if":
        return replace(level, args=(*(_in_range(read, arg, spec) for arg in level.args[:2]), level.args[2]))
    if level.op == "const":
        try:
            return replace(level, value=fit(level.value, spec))
        except ValueError as error:
            raise Refusal(Cause.INVALID_VALUE, f"for {read.text}, {error}") from None
    clamps: dict[Operator, float | None] = {"max": spec.minimum, "min": spec.maximum}
    for op, bound in clamps.items():
        if bound is not None:
            level = ConditionV1(op, (level, ConditionV1("const", value=bound)), text=level.text)
    return level
