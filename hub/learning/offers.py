"""From a habit to an offer: the plugin words it, and the hub binds it to the devices that are there now."""

from dataclasses import replace

from engine_sdk import ConditionV1, ContractError, RiskClass, RoutineCandidateV1, RoutineSpecV1, RoutineTemplateSpecV1
from hub.authority.mandate import exact_mandate
from hub.errors import Refusal
from hub.goals.binding import Binder
from hub.goals.compiler import compile_goal, movable_ids
from hub.goals.files import parse_goal
from hub.goals.syntax import parse
from hub.goals.templates import checked_keys
from hub.heart.record import BELOW_THE_OWNER, Activation
from hub.learning.routine import RoutineOffer
from hub.plugins.hosted import HostedPlugin
from hub.plugins.schemas import Schema
from hub.runtime import Runtime
from hub.world.layout import Layout
from hub.world.names import AREA, HOUSE

MAX_TEXT = 300


def trigger_of(routine_id: str) -> str:
    """The house flag that sets a routine's goal off. No owner's flag has a space in its name."""
    return f"{routine_id} fired"


def readings_in(zone: str, layout: Layout) -> tuple[str, ...]:
    place = layout.names.find(zone) or ""
    if not place.startswith(AREA):
        return ()
    area = layout.area(place)
    return tuple(name for name, derived in (area.derived | area.groups).items() if derived.members)


def worded(hosted: HostedPlugin, template: RoutineTemplateSpecV1, candidate: RoutineCandidateV1) -> RoutineSpecV1:
    """Have the plugin put a candidate into words. Raises `ContractError` or `PluginFault`, as does `offer_of`."""
    if fault := Schema(template.pattern_schema).fault(candidate.pattern):
        raise ContractError(f"the pattern does not fit: {fault.message}")
    compiler = next(
        compiler for compiler in hosted.plugin.routine_compilers if template.id in compiler.supported_templates
    )
    spec = hosted.call(compiler.compile, template, candidate)
    if not isinstance(spec, RoutineSpecV1) or Schema(template.guard_schema).fault(spec.guard):
        raise ContractError(f"{compiler.id} gave no routine that fits {template.id}")
    return replace(spec, offer=str(spec.offer)[:MAX_TEXT], evidence=str(spec.evidence)[:MAX_TEXT])


def offer_of(
    hosted: HostedPlugin,
    template: RoutineTemplateSpecV1,
    candidate: RoutineCandidateV1,
    spec: RoutineSpecV1,
    runtime: Runtime,
) -> RoutineOffer:
    layout = runtime.world.layout
    id = f"routine_{candidate.id}"
    try:
        parsed = parse_goal(id, checked_keys(spec.goal, template.goal_schema), template.id)
        goal, binder = compile_goal(parsed, 1, layout, runtime.registry), Binder(layout)
        guard, shadow_guard, effect = (
            binder.condition(parse(text)) for text in (spec.guard, spec.shadow_guard or spec.guard, spec.effect)
        )
    except (Refusal, ValueError) as fault:
        raise ContractError(str(fault)) from None
    entities = [layout.entities[entity_id] for entity_id in movable_ids(goal)]
    capabilities = [capability for entity in entities for capability in runtime.registry.capabilities(entity)]
    if (
        goal.when
        or goal.fallback
        or not capabilities
        or any(capability.spec.risk_class is not RiskClass.LOW for capability in capabilities)
    ):
        raise ContractError("a routine's goal has no guard or fallback, and moves only what is low risk")
    fired = ConditionV1("read", entity_id=HOUSE, property=trigger_of(candidate.id), text=guard.text)
    goal = replace(goal, when=fired, priority=BELOW_THE_OWNER, alert=None, urgent=False)
    mandate = exact_mandate(f"{id}@1", entities, runtime.registry, (), None)
    names = {entity.id: layout.name(entity.id) for entity in entities}
    return RoutineOffer(
        spec.offer,
        template,
        hosted.manifest.id,
        candidate.zone,
        candidate.pattern,
        guard,
        shadow_guard,
        effect,
        Activation(goal, mandate, {"when": guard.text, **parsed.source}, "", names, runtime.clock.wall()),
        str(spec.conflict_key),
        str(spec.desired_state),
        bool(spec.daily),
        float(spec.cooldown_seconds),
    )
