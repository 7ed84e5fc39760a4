"""What the parts of an `and` ask for outright: exceptions to a group, and what could never hold."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from engine_sdk import ConditionV1, ReadingKey, Value
from hub.errors import Cause, Refusal
from hub.plugins.registry import Registry
from hub.words import spell
from hub.world.layout import Layout


class _Requirement(NamedTuple):
    reading: ReadingKey
    value: Value
    among: int
    """The size of the group that it is asked of. 0 for a device that is named by itself."""
    text: str


def with_exceptions(node: ConditionV1) -> ConditionV1:
    """Take out of each group the members that the condition treats separately.

    `house.lights.off and hall_lamp.on` leaves the hall lamp out of the group, as does a smaller group.
    """
    wishes: dict[ReadingKey, list[_Requirement]] = {}
    for wish in _wishes(node):
        wishes.setdefault(wish.reading, []).append(wish)

    def is_excepted(member: ConditionV1, among: int) -> bool:
        own = _wishes(member, among)
        return any(other.among < among and other.value != wish.value for wish in own for other in wishes[wish.reading])

    def narrowed(part: ConditionV1) -> ConditionV1:
        if part.op == "and":
            return replace(part, args=tuple(map(narrowed, part.args)))
        if part.op != "every":
            return part
        members = tuple(member for member in part.args if not is_excepted(member, len(part.args)))
        return replace(part, args=members) if members else ConditionV1("const", value=True, text=part.text)

    return narrowed(node)


def refuse_impossible(condition: ConditionV1, movable: Collection[str], layout: Layout, registry: Registry) -> None:
    """Refuse an effect that asks two values of one reading, or a value that no such device takes."""
    asked: dict[ReadingKey, _Requirement] = {}
    for wish in (wish for wish in _wishes(condition) if wish.reading[0] in movable):
        if (other := asked.setdefault(wish.reading, wish)).value != wish.value:
            name = layout.reading_name(wish.reading)
            raise Refusal(Cause.INVALID_FILE, f"{other.text} and {wish.text} contradict each other about {name}")
    for read, number in _numbers_asked(condition):
        entity = layout.entities.get(read.entity_id) if read.entity_id in movable else None
        capability = entity and registry.setter(entity, read.property)
        limits = capability.spec.limits.get(read.property, {}) if capability else {}
        if number > limits.get("max", number):
            side = f"above the most, {spell(limits['max'])}"
        elif number < limits.get("min", number):
            side = f"below the least, {spell(limits['min'])}"
        else:
            continue
        raise Refusal(Cause.INVALID_VALUE, f"for {read.text}, {spell(number)} is {side}")


def _wishes(node: ConditionV1, among: int = 0, text: str = "") -> Iterator[_Requirement]:
    """Yield the values without which the condition cannot hold."""
    ops = [arg.op for arg in node.args]
    if node.op in ("and", "every", "member"):
        for arg in node.args:
            yield from _wishes(arg, len(node.args) if node.op == "every" else among, node.text)
    elif node.op == "read" or (node.op, ops) == ("not", ["read"]):
        yield _Requirement(node.reads()[0], node.op == "read", among, node.text or text)
    elif node.op == "==" and sorted(ops) == ["const", "read"]:
        yield _Requirement(node.reads()[0], node.args[ops.index("const")].value, among, node.text or text)


def _numbers_asked(condition: ConditionV1) -> Iterator[tuple[ConditionV1, float]]:
    for node in (node for node in condition.walk() if node.op == "=="):
        for read, level in node.args, node.args[::-1]:
            for branch in level.args[:2] if level.op == "if" else (level,):
                is_number = branch.op == "const" and type(branch.value) in (int, float)
                if is_number and (read.op == "read" or (read.op == "level" and branch.value != 0)):
                    yield read, float(branch.value or 0)
