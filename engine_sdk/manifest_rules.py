"""What makes a manifest valid."""

import re
from collections import Counter
from collections.abc import Iterator

from engine_sdk.autonomy import CognitionRoute
from engine_sdk.canonical import ContractError
from engine_sdk.capability import CapabilitySpecV2, PrivacyClass, RiskClass
from engine_sdk.house import HouseAccess
from engine_sdk.manifest import CONTRACT_V2, CONTRACT_V3, PluginManifestV3, names_family

_AUTONOMY_FIELDS = ("strategies", "goal_template_compilers", "autonomy_strategies", "goal_templates")
_STEP_FROM_V1 = (
    f'engine.plugin/v1 is no longer supported: set contract_version = "{CONTRACT_V3}", add an empty [autonomy] table, '
    "and delete [[affordances]] and any capability family that commands"
)


def validate_manifest(manifest: PluginManifestV3) -> None:
    """The error lists every fault, one on a line."""
    if faults := list(manifest_faults(manifest)):
        raise ContractError("\n".join(faults))


def manifest_faults(manifest: PluginManifestV3) -> Iterator[str]:
    if manifest.contract_version == "engine.plugin/v1":
        yield _STEP_FROM_V1
        return
    yield from _identity(manifest)
    yield from _duplicates(manifest)
    yield from _roles(manifest)
    for capability in manifest.capability_families:
        yield from _capability(capability, manifest.contract_version)
    yield from _learning(manifest)
    yield from _flows(manifest)
    yield from _process(manifest)
    if manifest.house_access != HouseAccess.NONE and (manifest.autostart or manifest.process):
        yield "a plugin that asks for the [house] can have neither autostart nor a [process]"
    yield from _autonomy(manifest)


def _identity(manifest: PluginManifestV3) -> Iterator[str]:
    if not re.fullmatch(r"[a-z][a-z0-9_-]*(\.[a-z0-9][a-z0-9_-]*)+", manifest.id):
        yield f"id {manifest.id!r} must be lowercase, with two or more dotted segments"
    if not manifest.engine_api:
        yield "engine_api is empty"
    if manifest.contract_version == CONTRACT_V2:
        yield from (f"{name} needs {CONTRACT_V3}" for name in _AUTONOMY_FIELDS if getattr(manifest, name))
    elif manifest.contract_version != CONTRACT_V3:
        yield f"contract_version must be {CONTRACT_V3} or {CONTRACT_V2}"
    watched = (kind for flow in manifest.flows for kind in flow.service_types)
    for kind in (*manifest.service_types, *watched, *(hint.service_type for hint in manifest.hints)):
        # DNS-SD allows 15 characters and no underscore, but real devices keep only to the limits of DNS.
        if not re.fullmatch(r"_[a-z0-9_-]{1,62}\._(tcp|udp)", kind):
            yield f"service type {kind!r} must look like _name._tcp"
    if manifest.store_schema_version < 1:
        yield "the store's schema_version must be 1 or more"


def _duplicates(manifest: PluginManifestV3) -> Iterator[str]:
    lists: tuple[str, ...] = ("capability_families", "preferences", "routines", "autonomy_strategies", "goal_templates")
    lists += ("flows", "operations", "device_kinds")
    ids = ([spec.id for spec in getattr(manifest, name)] for name in lists)
    for names in (*ids, _families(manifest)):
        yield from (f"{name} is declared twice" for name, count in Counter(names).items() if count > 1)


def _families(manifest: PluginManifestV3) -> list[str]:
    return [*(capability.family for capability in manifest.capability_families), *manifest.implements]


def _roles(manifest: PluginManifestV3) -> Iterator[str]:
    offers = ("world_providers", "specialists", "lifecycle_observers", "vocabularies", "strategies")
    roles = (getattr(manifest, name) for name in (*offers, "goal_template_compilers", "flows", "operations"))
    if not any(roles) and manifest.house_access == HouseAccess.NONE:
        yield "it offers no provider, specialist, observer, vocabulary, strategy or template"
    families = manifest.capability_families
    executes = manifest.implements or any(family.mutates and not family.shared for family in families)
    if executes and not (manifest.world_providers and manifest.controllers and manifest.executors):
        yield "a plugin that mutates needs a provider, a controller and an executor"
    if any(family.mutates for family in families) and not manifest.effect_oracles:
        yield "a plugin that defines a mutating family needs an oracle"


def _capability(capability: CapabilitySpecV2, contract: str) -> Iterator[str]:
    if capability.deadline_ms <= 0:
        yield f"{capability.id}: deadline_ms must be positive"
    if not capability.mutates:
        return
    if capability.opaque:
        yield f"{capability.id}: an opaque capability is query-only"
    if capability.risk_class is RiskClass.READ_ONLY:
        yield f"{capability.id}: a mutating capability cannot have the risk class read_only"
    if contract == CONTRACT_V3 and not capability.conflict_domain:
        yield f"{capability.id}: a mutating capability needs a conflict_domain"


def _learning(manifest: PluginManifestV3) -> Iterator[str]:
    bound = [(preference.id, preference.capability_family) for preference in manifest.preferences]
    bound += ((routine.id, routine.capability_family) for routine in manifest.routines)
    yield from (
        f"{id}: the family {family} is not declared"
        for id, family in bound
        if not names_family(_families(manifest), family)
    )
    if bound and not manifest.experience_providers:
        yield "preferences and routines need an experience provider"
    if manifest.routines and not manifest.routine_compilers:
        yield "routines need a routine compiler"
    for preference in manifest.preferences:
        if not preference.id.startswith(f"{manifest.id}.preference."):
            yield f"{preference.id}: a preference's id starts with {manifest.id}.preference."
        if preference.step <= 0:
            yield f"{preference.id}: step must be positive"
        if not all(map(_is_span, preference.spans.values())):
            yield f'{preference.id}: each span is a start and an end, as ["19:00", "07:00"]'
    for routine in manifest.routines:
        if (
            routine.shadow_days < 7
            or routine.minimum_shadow_opportunities < 3
            or routine.minimum_shadow_agreement < 0.8
        ):
            yield f"{routine.id}: a shadow takes at least 7 days, 3 opportunities and 80 % agreement"
        if routine.pattern_step <= 0 or routine.trigger_window_seconds <= 0:
            yield f"{routine.id}: pattern_step and trigger_window_seconds must be positive"


def _flows(manifest: PluginManifestV3) -> Iterator[str]:
    for id in (*(flow.id for flow in manifest.flows), *(operation.id for operation in manifest.operations)):
        if not re.fullmatch(r"[a-z][a-z0-9_]*\.[a-z][a-z0-9_]*", id):
            yield f"{id!r} must be two lowercase words with a dot, as in barn.connect"
    for flow in manifest.flows:
        if not re.fullmatch(r"(/[a-z0-9-]+)*", flow.path):
            yield f"{flow.id}: a path looks like /settings/barn"
    for operation in manifest.operations:
        if set(operation.arguments.get("required", ())) - set(operation.arguments.get("properties", ())):
            yield f"{operation.id}: each required argument must be among its properties"
        if operation.default and (operation.follow or operation.arguments.get("required")):
            yield f"{operation.id}: to be the default, it must require no argument and not be followed"
        if operation.follow and not (operation.read_only and "after" in operation.arguments.get("properties", ())):
            yield f"{operation.id}: to be followed, it must be read_only and take the argument after"
    if not re.fullmatch(r"(ENGINE_[A-Z0-9_]+_ARMED)?", manifest.armed_by):
        yield "armed_by must look like ENGINE_BARN_ARMED"


def _process(manifest: PluginManifestV3) -> Iterator[str]:
    if manifest.process is None:
        return
    if not re.fullmatch(r"3\.[0-9]{1,2}", manifest.process.python):
        yield 'process: python must look like "3.12"'
    hub_only: tuple[str, ...] = ("specialists", "vocabularies", "lifecycle_observers", "experience_providers")
    hub_only += ("routine_compilers", "strategies", "goal_template_compilers")
    declared = [name for name in hub_only if getattr(manifest, name)]
    declared += (
        f"shared family {capability.family}" for capability in manifest.capability_families if capability.shared
    )
    yield from (f"a plugin with a [process] only brings devices, so it can have no {name}" for name in declared)


def _is_span(span: object) -> bool:
    ends = span if isinstance(span, list | tuple) else ()
    return len(ends) == 2 and all(re.fullmatch(r"([01]\d|2[0-3]):[0-5]\d", str(end)) for end in ends)


def _autonomy(manifest: PluginManifestV3) -> Iterator[str]:
    """A family that these name may be a shared one of another plugin, which only the hub can tell."""
    if sorted(manifest.strategies) != sorted(strategy.id for strategy in manifest.autonomy_strategies):
        yield "[autonomy] strategies must list exactly the [[autonomy_strategies]]"
    if manifest.goal_templates and not manifest.goal_template_compilers:
        yield "goal templates need a compiler"
    for template in manifest.goal_templates:
        if template.risk_class not in (RiskClass.READ_ONLY, RiskClass.LOW):
            yield f"{template.id}: a template's risk class is at most low"
    templates = [template.id for template in manifest.goal_templates]
    for strategy in manifest.autonomy_strategies:
        yield from (
            f"{strategy.id}: the template {id} is not declared"
            for id in strategy.goal_template_ids
            if id not in templates
        )
        yield from (
            f"{strategy.id}: {id} is no privacy class"
            for id in strategy.privacy_classes
            if id not in list(PrivacyClass)
        )
        if strategy.specialist_id and strategy.specialist_id not in manifest.specialists:
            yield f"{strategy.id}: the specialist {strategy.specialist_id} is not declared"
        if strategy.cognition_route is CognitionRoute.SPECIALIST and not strategy.specialist_id:
            yield f"{strategy.id}: the route specialist needs a specialist_id"
