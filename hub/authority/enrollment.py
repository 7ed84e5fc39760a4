"""An enrollment: when one may be made, while it holds, and the mandate that follows from it."""

import glob
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from engine_sdk import (
    AutonomyBindingV1,
    AutonomyEnrollmentV2,
    AutonomyStrategy,
    AutonomyStrategySpecV1,
    EntityV1,
    RiskClass,
    artifact_sha256,
)
from hub.authority.mandate import Mandate, exact_mandate
from hub.plugins.hosted import HostedPlugin
from hub.plugins.registry import Registry
from hub.words import suggestion
from hub.world.world import World

BUDGETS = {"actions_per_hour": 60, "brain_calls_per_day": 100}
"""What is enforced, and how much is allowed unless the enrollment says."""
MAX_ENTITIES = 200
_WITHIN_THE_CEILING = (RiskClass.READ_ONLY, RiskClass.LOW)


def strategy_of(enrollment: AutonomyEnrollmentV2, registry: Registry) -> tuple[HostedPlugin, AutonomyStrategy] | None:
    for hosted in (hosted for hosted in registry.plugins.values() if hosted.manifest.id == enrollment.plugin_id):
        for strategy in hosted.strategies:
            if strategy.id == enrollment.strategy_id:
                return hosted, strategy
    return None


def fingerprints(enrollment: AutonomyEnrollmentV2, registry: Registry) -> dict[str, str]:
    """Return the present hashes of the strategy and templates that the owner enrolled."""
    found = strategy_of(enrollment, registry)
    templates = registry.declared("goal_templates")
    own = {"strategy": artifact_sha256(found[1].spec)} if found else {}
    return own | {id: artifact_sha256(templates[id][1]) for id in enrollment.goal_template_ids if id in templates}


def lapsed(enrollment: AutonomyEnrollmentV2, wall: float | None) -> str | None:
    """Return why the enrollment grants nothing now, if so. `wall` is None while the clock is not trusted."""
    if not enrollment.enabled:
        return "it was disabled"
    if wall is None:
        return "the clock is not set"
    return "it has expired" if wall >= enrollment.expires_at else None


def mandate_of(
    enrollment: AutonomyEnrollmentV2, entities: Sequence[EntityV1], epoch: int, evaluation_id: str, registry: Registry
) -> Mandate:
    """Return a mandate for those of `entities` that the enrollment covers. It never grants more than the enrollment."""
    held = [
        entity
        for entity in entities
        if entity.id in enrollment.entity_ids and entity.target_id in enrollment.target_ids
    ]
    whole = exact_mandate(f"{enrollment.id}@{enrollment.revision}", held, registry, (), enrollment.expires_at)
    families = enrollment.capability_families if enrollment.risk_ceiling is RiskClass.LOW else ()
    low = (family for family, contract in whole.contracts.items() if contract.risk in _WITHIN_THE_CEILING)
    fingerprint = artifact_sha256(enrollment.fingerprints)
    return replace(
        whole,
        families=tuple(sorted(family for family in low if family in families)),
        limits={key: value for key, value in enrollment.limits.items() if key.startswith("parameters.")},
        privacy=enrollment.privacy_classes,
        activated_by="enrollment",
        binding=AutonomyBindingV1(enrollment.id, enrollment.revision, epoch, evaluation_id, fingerprint),
    )


def faults(
    wanted: AutonomyEnrollmentV2, others: Iterable[AutonomyEnrollmentV2], world: World, registry: Registry, now: float
) -> Iterator[str]:
    """Every reason not to make it. `others` are those in force."""
    yield from _shape(wanted)
    found = strategy_of(wanted, registry)
    if found is None:
        nearest = suggestion(wanted.strategy_id, registry.declared("autonomy_strategies"))
        yield f"no running plugin {wanted.plugin_id} has the strategy {wanted.strategy_id}{nearest}"
    else:
        yield from _beyond_the_declaration(wanted, found[1].spec)
    for target in wanted.target_ids:
        if target not in registry.providers:
            yield f"there is no target {target}{suggestion(target, registry.providers)}"
        elif registry.providers[target][0].manifest.id != wanted.plugin_id:
            private = (family for family in wanted.capability_families if not registry.is_shared(family))
            yield from (
                f"{target} belongs to another plugin, and {family} is not a shared family" for family in private
            )
    for entity_id in wanted.entity_ids:
        yield from _entity_faults(wanted, entity_id, world, registry, now)
    held = _resources(wanted, world, registry)
    for other in others:
        for entity_id, _ in sorted(held & _resources(other, world, registry)):
            yield f"the enrollment {other.id} already holds {world.layout.name(entity_id)}"


def _shape(wanted: AutonomyEnrollmentV2) -> Iterator[str]:
    if not (wanted.target_ids and wanted.capability_families and 0 < len(wanted.entity_ids) <= MAX_ENTITIES):
        yield f"it needs a target, a capability, and 1 to {MAX_ENTITIES} entities"
    for name in (*wanted.target_ids, *wanted.capability_families, *wanted.goal_template_ids):
        if glob.has_magic(name):
            yield f"{name} is a wildcard; an enrollment is exact"
    if wanted.risk_ceiling not in _WITHIN_THE_CEILING:
        yield "the risk ceiling is read_only or low"
    for name, amount in wanted.budget.items():
        if name not in BUDGETS:
            yield f"the budget {name} is not enforced{suggestion(name, BUDGETS)}"
        elif not 0 <= amount <= 3600:
            yield f"the budget {name} must be from 0 to 3600"
    for name, bound in wanted.limits.items():
        is_bound = name.endswith((".min", ".max")) and isinstance(bound, int | float)
        if name == "allow_high_risk" or (name.startswith("parameters.") and not is_bound):
            yield f"the limit {name} cannot be set; a bound is parameters.NAME.min or .max, with a number"
    if wanted.instantiate_goal_templates and not wanted.goal_template_ids:
        yield "it may instantiate goal templates, but names none"


def _beyond_the_declaration(wanted: AutonomyEnrollmentV2, spec: AutonomyStrategySpecV1) -> Iterator[str]:
    for what, asked, declared in (
        ("capability", wanted.capability_families, spec.capability_families),
        ("template", wanted.goal_template_ids, spec.goal_template_ids),
        ("context plugin", wanted.context_plugin_ids, spec.context_plugin_ids),
    ):
        beyond = (name for name in asked if name not in declared)
        yield from (f"the strategy does not declare the {what} {name}{suggestion(name, declared)}" for name in beyond)
    if {*wanted.privacy_classes} - {"public", "local"} != {*spec.privacy_classes} - {"public", "local"}:
        yield f"the privacy grants must be the strategy's own: {', '.join(spec.privacy_classes) or 'none'}"
    if wanted.cognition_route is not spec.cognition_route:
        yield f"the cognition route must be the strategy's own: {spec.cognition_route}"


def _entity_faults(
    wanted: AutonomyEnrollmentV2, entity_id: str, world: World, registry: Registry, now: float
) -> Iterator[str]:
    entity = world.layout.entities.get(entity_id)
    if entity is None or not world.available(entity) or now >= world.silent_at(entity):
        yield f"{entity_id} is not being observed{'' if entity else suggestion(entity_id, world.layout.entities)}"
        return
    if entity.target_id not in wanted.target_ids:
        yield f"{entity_id} is in the target {entity.target_id}, which is not enrolled"
    for capability in registry.capabilities(entity):
        if (
            capability.spec.family in wanted.capability_families
            and capability.spec.risk_class not in _WITHIN_THE_CEILING
        ):
            yield f"{capability.spec.family} is {capability.spec.risk_class} risk, and an enrollment allows at most low"


def _resources(enrollment: AutonomyEnrollmentV2, world: World, registry: Registry) -> set[tuple[str, str]]:
    entities = (world.layout.entities[id] for id in enrollment.entity_ids if id in world.layout.entities)
    return {
        (entity.id, capability.spec.conflict_domain)
        for entity in entities
        for capability in registry.capabilities(entity)
        if capability.spec.family in enrollment.capability_families
    }
