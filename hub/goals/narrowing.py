"""Takes out of an active goal the settings that it holds only through a group or a device's bare name."""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from engine_sdk import ConditionV1, DesiredEffectV1, GoalSpecV2
from hub.goals.compiler import movable_ids, parts_named_in
from hub.world.layout import Layout, answers_to_device
from hub.world.lookup import path_of


def unnamed_settings(goal: GoalSpecV2, source: Mapping[str, Any], layout: Layout) -> list[str]:
    """What the goal may move, though it is no main part and the owner's text does not name it."""
    here = filter(None, map(layout.entities.get, movable_ids(goal)))
    settings = [entity.id for entity in here if not answers_to_device(entity)]
    if not settings:
        return []
    if "using" in source or "template" in source:
        text = json.dumps([source.get("using"), source.get("with")], ensure_ascii=False)
        named = {_part_called(name, layout) for name in re.findall(r'"([^"]+\.[^"]+)"', text)}
    else:
        effects = filter(None, (goal.effect, goal.otherwise, goal.fallback))
        named = {id for effect in effects for id in parts_named_in(effect.condition, layout)}
    return [id for id in settings if id not in named]


def without(goal: GoalSpecV2, entity_ids: Collection[str], families: Collection[str]) -> GoalSpecV2:
    """The goal with these entities neither movable nor members of its groups, and with only these families."""

    def narrow(effect: DesiredEffectV1 | None) -> DesiredEffectV1 | None:
        return effect and replace(
            effect,
            condition=_without_members(effect.condition, entity_ids),
            entity_ids=tuple(id for id in effect.entity_ids if id not in entity_ids),
            capability_families=tuple(family for family in effect.capability_families if family in families),
        )

    return replace(goal, effect=narrow(goal.effect), otherwise=narrow(goal.otherwise), fallback=narrow(goal.fallback))


def _without_members(node: ConditionV1, entity_ids: Collection[str]) -> ConditionV1:
    kept = (arg for arg in node.args if not (arg.op == "member" and arg.entity_id in entity_ids))
    return replace(node, args=tuple(_without_members(arg, entity_ids) for arg in kept))


def _part_called(name: str, layout: Layout) -> str | None:
    device, part, *_ = path_of(name)
    entity = layout.part_names(layout.names.find(device) or "").get(part)
    return entity.id if entity else None
