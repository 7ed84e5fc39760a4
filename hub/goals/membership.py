"""The members of a goal's groups as they were at its activation, against those that its areas have now."""

from collections.abc import Iterator, Mapping
from typing import Any

from engine_sdk import ConditionV1, GoalSpecV2
from hub.goals.compiler import movable_ids
from hub.world.layout import Layout, device_id
from hub.world.names import AREA, HOUSE, WHOLE_HOUSE


def groups_of(goal: GoalSpecV2, source: Mapping[str, Any], layout: Layout) -> set[tuple[str, str]]:
    """The groups through which it moves things, each as its area's id and its own name."""
    names = source.get("using")
    if names is None:
        names = [node.value for effect in goal.effects() for node in effect.condition.walk() if node.op == "every"]
    groups = set()
    for name in names:
        head, _, group = name.partition(".")
        place = layout.names.find(source["for_each"][0] if head == "area" else head)
        place = WHOLE_HOUSE if place == HOUSE and group else place
        if place and place.startswith(AREA):
            groups.add((place, group))
    return groups


def departed(goal: GoalSpecV2, source: Mapping[str, Any], layout: Layout) -> list[str]:
    """What the goal may move only as a member of an area, and is no longer in that area."""
    areas = {area for area, _ in groups_of(goal, source, layout)}
    if not areas or WHOLE_HOUSE in areas:
        return []
    if "using" in source:
        named = {layout.names.find(name.partition(".")[0]) for name in source["using"]}
    else:
        named = {id for effect in goal.effects() for id in _outside_groups(effect.condition)}
    entities = filter(None, map(layout.entities.get, movable_ids(goal)))
    members = (entity for entity in entities if entity.id not in named and device_id(entity) not in named)
    return [member.id for member in members if _has_left(device_id(member), areas, layout)]


def newcomers(goal: GoalSpecV2, source: Mapping[str, Any], layout: Layout) -> list[str]:
    """The present members of its groups that it may not move."""
    groups = (layout.area(area).groups.get(name) for area, name in sorted(groups_of(goal, source, layout)))
    covered = set(movable_ids(goal))
    return [id for group in groups if group for id in group.members if id not in covered]


def _has_left(device: str, areas: set[str], layout: Layout) -> bool:
    """Return whether the device has left these areas.

    An integration that names no area may just not know it yet, which does not count.
    """
    area = layout.devices[device].area
    return area not in areas if area else layout.names.is_unplaced(device)


def _outside_groups(node: ConditionV1) -> Iterator[str]:
    if node.op == "read":
        yield node.entity_id
    elif node.op != "every":
        for arg in node.args:
            yield from _outside_groups(arg)
