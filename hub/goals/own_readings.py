"""A goal that works out what to set from the very reading that it sets, as a step up does."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from engine_sdk import ConditionV1, Operator, ReadingKey
from hub.errors import Cause, Refusal
from hub.goals.binding import MIRRORED
from hub.plugins.registry import Registry
from hub.world.layout import Layout

_WORKED_OUT: tuple[Operator, ...] = ("+", "-", "*", "/", "min", "max", "abs")


def live_reads(node: ConditionV1, but: Collection[str] = ()) -> Iterator[ReadingKey]:
    """Yield the readings whose present value the condition uses.

    This leaves out those that `was` has frozen, that `if` or a function only watches, and that `but` names.
    """
    if node.op == "read" and node.text not in but:
        yield node.entity_id, node.property
    elif node.op not in ("was", "changed", "count", "unknown"):
        for arg in node.args[:2] if node.op == "if" else node.args:
            yield from live_reads(arg, but)


def refuse_chasing(condition: ConditionV1, movable: Collection[str]) -> None:
    """Refuse an effect such as `x == x + 10`, which could never hold and would drive `x` to its end."""
    for node in (node for node in condition.walk() if node.op in MIRRORED):
        left, right = (set(live_reads(side)) for side in node.args)
        if any(entity_id in movable for entity_id, _ in left & right):
            name = next(
                descendant.text
                for descendant in node.walk()
                if (descendant.entity_id, descendant.property) in left & right
            )
            cause = f"{node.text} reads {name} on both sides, so it would chase itself"
            raise Refusal(Cause.INVALID_FILE, f"{cause}; write was({name}) for its value when the guard rose")


def within_range(node: ConditionV1, layout: Layout, registry: Registry) -> ConditionV1:
    """Clamp each level that is worked out from `was` to the device's range."""
    if not any(descendant.op == "was" for descendant in node.walk()):
        return node
    node = replace(node, args=tuple(within_range(arg, layout, registry) for arg in node.args))
    if node.op != "==":
        return node
    for read, level in (node.args, node.args[::-1]):
        entity = layout.entities.get(read.entity_id) if read.op in ("read", "level") else None
        capability = entity and registry.setter(entity, read.property)
        if (
            entity
            and capability
            and level.op in _WORKED_OUT
            and any(descendant.op == "was" for descendant in level.walk())
        ):
            family = capability.spec.limits.get(read.property, {})
            (low, high) = entity.limits.get(read.property, (None, None))
            clamps: list[tuple[Operator, float | None]] = [
                ("max", family.get("min")),
                ("min", family.get("max")),
                ("max", low),
                ("min", high),
            ]
            for op, bound in clamps:
                if bound is not None:
                    level = ConditionV1(op, (level, _end(op, bound, read, level)), text=level.text)
            return replace(node, args=(read, level))
    return node


def _end(op: Operator, bound: float, read: ConditionV1, level: ConditionV1) -> ConditionV1:
    """Return the bound to clamp a level to. A step down neither switches a lamp off nor lights one that was off."""
    end = ConditionV1("const", value=bound)
    if op != "max" or read.op != "level":
        return end
    before = next(
        (descendant for descendant in level.walk() if descendant.op == "was" and descendant.reads() == read.reads()),
        None,
    )
    return ConditionV1("min", (end, before), text=level.text) if before else end
