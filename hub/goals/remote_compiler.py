"""From a remote in a goal file to a goal that is bound to this house."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from engine_sdk import (
    AVAILABLE,
    ConditionV1,
    DesiredEffectV1,
    GoalModeV2,
    GoalSpecV2,
)
from hub.errors import Cause, Refusal
from hub.goals.binding import Binder
from hub.goals.blame import blaming
from hub.goals.files import GoalText, ParsedGoal
from hub.goals.remotes import control_of, sources_of
from hub.plugins.registry import Registry
from hub.world.layout import Layout, device_id
from hub.world.lookup import find_entities, find_movable, find_place, no_main_part, path_of


def compile_remote(
    parsed: ParsedGoal,
    version: int,
    binder: Binder,
    registry: Registry,
    compile_key: Callable[[ParsedGoal], GoalSpecV2],
) -> GoalSpecV2:
    """Bind a remote's goal.

    `compile_key` binds an ordinary goal. Each condition of a key is bound as one that achieves it.
    """
    text = parsed.text
    layout = binder.layout
    name = "".join(text.remote or ())
    with blaming(parsed, "remote"):
        place = _find_remote(path_of(name), layout)
    with blaming(parsed, "when"):
        only_when = (binder.condition(text.when),) if text.when else ()
    with blaming(parsed, "controls"):
        controlled = [node for named in text.controls or () for node in _controlled(named, layout, registry)]
    keys = []
    movable = [id for node in controlled for id, _ in node.reads()]
    for action, written in (text.keys or {}).items():
        choices = []
        for choice in written:
            as_goal = replace(parsed, text=GoalText.model_construct(achieve=choice), blamed="keys")
            effect = None if choice.op == "intent" else compile_key(as_goal).effect
            choices.append(effect.condition if effect else choice)
            movable += effect.entity_ids if effect else ()
        keys.append(ConditionV1("key", tuple(choices), action, text=action))
    ids = tuple(dict.fromkeys(movable))
    families = {capability.spec.family for id in ids for capability in registry.capabilities(layout.entities[id])}
    all_it_does = ConditionV1("keys", (*controlled, *keys), text=f"what a press of {name} asks for")
    return GoalSpecV2(
        id=parsed.id,
        version=version,
        mode=GoalModeV2.ACHIEVE,
        effect=DesiredEffectV1("main", all_it_does, ids, tuple(sorted(families))),
        when=ConditionV1("press", only_when, text.button, place, name, f"a press of {name}"),
        actions_per_hour=text.budget.actions_per_hour if text.budget else None,
    )


def _find_remote(path: Sequence[str], layout: Layout) -> str:
    place = find_place(layout, path[0])
    if place not in layout.devices:
        raise Refusal(Cause.UNKNOWN_NAME, f"{path[0]} is an area; name the remote itself")
    if len(path) == 1:
        return place
    [part] = find_entities(layout, path)
    if not sources_of(part.id, layout):
        raise Refusal(Cause.UNKNOWN_NAME, f"{'.'.join(path)} is nothing that is pressed")
    return part.id


def _controlled(name: str, layout: Layout, registry: Registry) -> list[ConditionV1]:
    """Return a condition for each entity or group that the remote controls, which reads its availability."""
    path = path_of(name)
    if name in layout.declared_names.conditions or name in layout.declared_names.readings:
        raise Refusal(Cause.INVALID_FILE, f"{name} is no device or group; set it from keys, as keys.single = ...")
    movable = [entity for entity in find_movable(layout, path) if registry.capabilities(entity)]
    if not movable:
        raise Refusal(Cause.UNKNOWN_NAME, no_main_part(layout, path, registry.capabilities))
    found = [entity for entity in movable if control_of(entity, registry)]
    if not found:
        raise Refusal(Cause.INVALID_FILE, f"{'.'.join(path)} has no on, off, up or down; say what to do in keys")
    reads = [
        ConditionV1("read", entity_id=entity.id, property=AVAILABLE, text=f"{name}.{AVAILABLE}") for entity in found
    ]
    if all(device_id(entity) == find_place(layout, path[0]) for entity in found):
        return reads
    members = tuple(ConditionV1("member", (read,), entity_id=read.entity_id) for read in reads)
    return [ConditionV1("every", members, name, text=name)]
