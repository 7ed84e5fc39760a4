"""A goal that asks only for a lamp's colour waits until the lamp is on, since a colour command would light it."""

from dataclasses import replace

from engine_sdk import ConditionV1, Operator
from hub.goals.own_readings import live_reads
from hub.world.layout import Layout

_COLOURS = ("color", "color_temperature")
_COMPARISONS: tuple[Operator, ...] = ("==", "!=", "<", "<=", ">", ">=", "in")


def only_while_on(condition: ConditionV1, layout: Layout) -> ConditionV1:
    """Rewrite the condition so that what it asks of only a lamp's colour holds while that lamp is off."""
    reads = set(live_reads(condition))
    lamps = {
        id for id, name in reads if name in _COLOURS and (id, "on") not in reads and (id, "brightness") not in reads
    }
    lamps = {id for id in lamps if (entity := layout.entities.get(id)) and "on" in entity.properties}
    return _wrapped(condition, lamps) if lamps else condition


def _wrapped(node: ConditionV1, lamps: set[str]) -> ConditionV1:
    compared = node.args[0] if node.op == "not" else node
    if compared.op not in _COMPARISONS:
        return replace(node, args=tuple(_wrapped(arg, lamps) for arg in node.args))
    for side in compared.args:
        if side.op == "read" and side.entity_id in lamps and side.property in _COLOURS:
            lit = ConditionV1("read", entity_id=side.entity_id, property="on", text=side.text)
            return ConditionV1("while_on", (node, lit), entity_id=side.entity_id, text=node.text)
    return node
