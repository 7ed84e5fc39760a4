"""From a draft to a goal that is bound to this house."""

import functools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from engine_sdk import (
    AVAILABLE,
    PLAN,
    AutonomyContextV1,
    ConditionV1,
    DesiredEffectV1,
    EntityV1,
    GoalModeV2,
    GoalSpecV2,
    ReadingKey,
)
from hub.errors import Cause, Refusal
from hub.goals import spans
from hub.goals.alert_text import bind_alert
from hub.goals.binding import Binder
from hub.goals.blame import blaming
from hub.goals.colour_only import only_while_on
from hub.goals.conjunctions import refuse_impossible
from hub.goals.expansion import only_watched
from hub.goals.files import GoalText, ParsedGoal
from hub.goals.own_readings import live_reads, refuse_chasing, within_range
from hub.goals.recipients import bind_recipients
from hub.goals.remote_compiler import compile_remote
from hub.goals.setting import with_setters
from hub.goals.templates import expand
from hub.plugins.registry import Registry
from hub.words import suggestion
from hub.world.layout import Layout, answers_to_device
from hub.world.lookup import find_movable, names_the_part, no_main_part, path_of
from hub.world.names import HOUSE
from hub.world.setters import SETTER

MAIN = "main"
OTHERWISE = "otherwise"
FALLBACK = "fallback"
USUAL_YIELD = 3600.0
_EFFECT_KEYS = {"maintain": MAIN, "achieve": MAIN, "otherwise": OTHERWISE, "fallback": FALLBACK}
_GUARD_KEYS = ("when", "start_if", "within", "until")


def compile_goal(
    parsed: ParsedGoal, version: int, layout: Layout, registry: Registry, context: AutonomyContextV1 | None = None
) -> GoalSpecV2:
    """Bind a parsed goal to this house. `context` is that of the strategy which proposed it, if one did."""
    if parsed.text.remote:
        bind = functools.partial(compile_goal, version=version, layout=layout, registry=registry)
        return compile_remote(parsed, version, Binder(layout), registry, bind)
    if not parsed.text.template:
        return _compile(parsed, version, Binder(layout, parsed.area, device=parsed.device), registry, None)
    made = expand(parsed, registry, context)
    binder = Binder(layout, plan=made.compiled.plan)
    goal = _compile(made.parsed, version, binder, registry, made.spec.capability_families)
    with blaming(parsed, "with"):
        reads = {label: binder.reading(name) for label, name in made.compiled.reads.items()}
    return replace(goal, template_id=made.spec.id, parameters=made.parameters, reads=reads, planned=tuple(binder.plan))


def _compile(
    parsed: ParsedGoal, version: int, binder: Binder, registry: Registry, only: Sequence[str] | None
) -> GoalSpecV2:
    text = parsed.text
    layout = binder.layout
    if parsed.area and layout.names.find(parsed.area) not in layout.residents:
        nearest = suggestion(parsed.area, layout.names_near(parsed.area, areas_only=True))
        raise Refusal(Cause.UNKNOWN_NAME, parsed.fault("for_each", f"{parsed.area!r} is no area{nearest}"))
    bound: dict[str, ConditionV1] = {}
    for key in (*_GUARD_KEYS, *_EFFECT_KEYS):
        if key == "otherwise" and text.restores:
            bound[key] = ConditionV1("restore", text="things as they were")
        elif written := getattr(text, key):
            with blaming(parsed, key):
                bound[key] = _bind(written, binder)
    watched = only_watched(filter(None, (getattr(text, key) for key in _EFFECT_KEYS)), layout.declared_names.conditions)
    if only is None:
        may_set = functools.partial(_may_set, text, watched, layout, registry)
        for key in bound.keys() & _EFFECT_KEYS.keys():
            with blaming(parsed, key):
                bound[key] = with_setters(bound[key], layout, may_set)
    wanted = {effect: bound[key] for key, effect in _EFFECT_KEYS.items() if key in bound}
    with blaming(parsed, "using"):
        if text.using is None:
            movable = [
                entity for condition in wanted.values() for entity in _settable(condition, layout, registry, watched)
            ]
        else:
            movable = [entity for name in text.using for entity in _usable(binder.path(name), layout, registry)]
    if not (movable or text.alert or text.using == () or only is not None):
        raise _nothing_to_move(parsed, wanted.values(), layout)
    ids = tuple(dict.fromkeys(entity.id for entity in movable))
    families = tuple(
        sorted({capability.spec.family for entity in movable for capability in registry.capabilities(entity)})
    )
    families = tuple(family for family in families if only is None or family in only)
    for key in (key for key in _EFFECT_KEYS if key in bound):
        with blaming(parsed, key):
            refuse_chasing(bound[key], ids)
            refuse_impossible(bound[key], ids if only is None else (), layout, registry)
    effects = {
        name: DesiredEffectV1(name, only_while_on(within_range(condition, layout, registry), layout), ids, families)
        for name, condition in wanted.items()
    }
    if text.maintain and ids and not (text.linger or text.latch) and is_momentary(bound.get("when"), layout):
        advice = "an event is true for an instant, too short to maintain anything; add linger, or use achieve"
        raise Refusal(Cause.INVALID_FILE, parsed.fault("when", f"{advice}, after() or toggle()"))
    with blaming(parsed, "alert"):
        alert_values = bind_alert(text.alert or "", binder, registry, text.allow)
    with blaming(parsed, "to"):
        recipients = bind_recipients(text.to or (), binder, registry)
    return GoalSpecV2(
        id=parsed.id,
        version=version,
        mode=GoalModeV2.ACHIEVE if text.achieve else GoalModeV2.MAINTAIN,
        effect=effects.get(MAIN),
        otherwise=effects.get(OTHERWISE),
        fallback=effects.get(FALLBACK),
        when=bound.get("when"),
        start_if=bound.get("start_if"),
        within=bound.get("within"),
        until=bound.get("until"),
        linger=text.linger,
        over=text.over,
        yield_for=USUAL_YIELD if text.yield_for is None else text.yield_for,
        priority=text.priority,
        latch=text.latch,
        alert=text.alert,
        urgent=text.urgent,
        alert_values=alert_values,
        repeat=text.repeat or 0,
        people=recipients.people,
        speakers=recipients.speakers,
        infers_direction=False,
        actions_per_hour=text.budget.actions_per_hour if text.budget else None,
        brain_calls_per_day=text.budget.brain_calls_per_day if text.budget else None,
    )


def bind_scene(name: ConditionV1, layout: Layout, registry: Registry) -> tuple[ConditionV1, tuple[str, ...]]:
    """The scene's condition, and the entities that are moved to reach it."""
    watched = only_watched([name], layout.declared_names.conditions)
    may_set = functools.partial(_may_set, None, watched, layout, registry)
    condition = with_setters(_bind(name, Binder(layout)), layout, may_set)
    ids = tuple(dict.fromkeys(entity.id for entity in _settable(condition, layout, registry, watched)))
    if not ids:
        raise Refusal(Cause.INVALID_FILE, "nothing that it names can be set; to name a reading, use is in [house.NAME]")
    refuse_chasing(condition, ids)
    refuse_impossible(condition, ids, layout, registry)
    return condition, ids


def _bind(written: ConditionV1, binder: Binder) -> ConditionV1:
    """Bind a condition, adding a hint to a refusal.

    A misspelt house value counts as a flag, and so fails as being of the wrong kind. The hint says so.
    """
    try:
        return binder.condition(written)
    except Refusal as refusal:
        terms = binder.layout.declared_names
        known = [name for name in (*terms.readings, *terms.conditions) if name.startswith(f"{HOUSE}.")]
        compared = (arg for node in written.walk() if node.op not in ("and", "or", "not") for arg in node.args)
        names = (str(arg.value) for arg in compared if arg.op == "name" and arg.value not in known)
        if name := next((name for name in names if name.rpartition(".")[0] == HOUSE), None):
            hint = f"{name} is not declared, so it is a flag{suggestion(name, known)}"
            raise Refusal(refusal.cause, *(f"{detail} ({hint})" for detail in refusal.details)) from None
        raise


def _may_set(
    text: GoalText | None,
    watched: Collection[str],
    layout: Layout,
    registry: Registry,
    read: ConditionV1,
    other: ConditionV1 | None,
) -> bool:
    """Whether a goal, or with no text a scene, sets this house value."""
    name = f"{HOUSE}.{read.property}"
    if read.text in watched or read.property in layout.declared_names.sensed:
        return False
    if text and text.using is not None:
        return name in text.using
    if name in layout.declared_names.readings:
        return True
    # With a flag that nobody declared, `house.away == lamp.on` moves the lamp, and with an alert a goal only watches.
    moves_device = other is not None and any(_settable(other, layout, registry))
    return not (moves_device or (text and text.maintain and text.alert))


def movable_ids(goal: GoalSpecV2) -> tuple[str, ...]:
    effect = goal.effect or goal.otherwise or goal.fallback
    return effect.entity_ids if effect else ()


def restores(goal: GoalSpecV2) -> bool:
    return goal.otherwise is not None and goal.otherwise.condition.op == "restore"


def world_reads(goal: GoalSpecV2) -> list[ReadingKey]:
    """Return the readings that the goal needs from the world, without those that its own planner works out."""
    keys = (*needed_for(goal.conditions(), movable_ids(goal)), *goal.reads.values())
    return [key for key in dict.fromkeys(keys) if key[0] != PLAN]


def needed_for(conditions: Sequence[ConditionV1], movable: Collection[str] = ()) -> list[ReadingKey]:
    """Their readings, and whether each member of a group can be reached. That is known anyway of what is movable."""
    members = (node.entity_id for condition in conditions for node in condition.walk() if node.op == "member")
    return [
        *(key for condition in conditions for key in condition.reads()),
        *spans.extra_reads(conditions),
        *((id, AVAILABLE) for id in members if id not in movable),
    ]


def is_momentary(condition: ConditionV1 | None, layout: Layout) -> bool:
    """Whether the condition can be true only at the instant of an event."""
    if condition is None or condition.op in ("after", "toggle", "not", "!=", "was", "count", "unknown"):
        return False
    if condition.op == "changed":
        return True
    if condition.op == "read":
        entity = layout.entities.get(condition.entity_id)
        spec = entity.properties.get(condition.property) if entity else None
        return bool(spec and spec.event)
    return (all if condition.op == "or" else any)(is_momentary(arg, layout) for arg in condition.args)


def _settable(
    condition: ConditionV1, layout: Layout, registry: Registry, watched: Collection[str] = ()
) -> Iterator[EntityV1]:
    named = parts_named_in(condition, layout)
    for entity_id, name in live_reads(condition, watched):
        entity = layout.entities.get(entity_id)
        if entity is None or not (answers_to_device(entity) or entity_id in named):
            continue
        if any(name in capability.spec.effect_measurements for capability in registry.capabilities(entity)):
            yield entity


def parts_named_in(condition: ConditionV1, layout: Layout) -> set[str]:
    """The entities that it names as parts, and not through a group or their device's bare name."""
    if condition.op == "every":
        return set()
    if condition.op == "read" and (entity := layout.entities.get(condition.entity_id)):
        return {entity.id} if names_the_part(layout, path_of(condition.text), entity) else set()
    return {id for arg in condition.args for id in parts_named_in(arg, layout)}


def _nothing_to_move(parsed: ParsedGoal, wanted: Collection[ConditionV1], layout: Layout) -> Refusal:
    """Return the refusal for a goal that can neither move anything nor tell anyone, and lacks `using = []`."""
    parts = [part for condition in wanted for id, _ in condition.reads() if (part := layout.entities.get(id))]
    named = {id for condition in wanted for id in parts_named_in(condition, layout)}
    controls = [part for part in parts if part.families]
    if settings := [part for part in controls if not (answers_to_device(part) or part.id in named)]:
        cause = f"{layout.full_name(settings[0])} is a setting, and moves only if the goal names it so"
    else:
        cause = "nothing that it names can be moved; add using with what may move, an alert, or using = [] to watch"
    return Refusal(Cause.INVALID_FILE, parsed.fault("achieve" if parsed.text.achieve else "maintain", cause))


def _usable(path: list[str], layout: Layout, registry: Registry) -> list[EntityV1]:
    if path[0] == HOUSE and (value := layout.entities.get(SETTER + ".".join(path[1:]))):
        return [value]
    found = [entity for entity in find_movable(layout, path) if registry.capabilities(entity)]
    if not found:
        raise Refusal(Cause.UNKNOWN_NAME, no_main_part(layout, path, registry.capabilities))
    return found
