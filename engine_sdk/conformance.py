"""Structural checks of a loaded plugin, which the hub runs before it starts one, and helpers for a plugin's tests."""

from collections.abc import Iterator

from engine_sdk.action import ActionRequestV1, AuthorizationV1
from engine_sdk.canonical import ContractError, artifact_sha256
from engine_sdk.manifest import PluginManifestV3, compare_manifests, names_family
from engine_sdk.manifest_rules import manifest_faults
from engine_sdk.protocols import WorldPluginV2
from engine_sdk.result import ExecutionReceiptV2
from engine_sdk.world import TargetObservationV2

__all__ = ["assert_authorization_matches", "assert_receipt_terminal", "check_plugin", "observation_fingerprint"]

# The plugin's attribute, the manifest's field, and the methods of the role.
_ROLES = (
    ("providers", "world_providers", ("observe", "subscribe")),
    ("controllers", "controllers", ("concretize",)),
    ("executors", "executors", ("dispatch", "poll", "cancel")),
    ("oracles", "effect_oracles", ("reconcile",)),
    ("specialists", "specialists", ("advise",)),
    ("vocabularies", "vocabularies", ("aliases", "derive", "groups")),
    ("lifecycle_observers", "lifecycle_observers", ("observe",)),
    ("experience_providers", "experience_providers", ("read",)),
    ("routine_compilers", "routine_compilers", ("compile",)),
    ("autonomy_strategies", "strategies", ("evaluate",)),
    ("goal_template_compilers", "goal_template_compilers", ("compile",)),
)
_ATTRIBUTES = {
    "providers": ("target_id", "poll_interval_seconds", "freshness_seconds"),
    **dict.fromkeys(("controllers", "oracles", "specialists"), ("supported_families",)),
    **dict.fromkeys(("routine_compilers", "goal_template_compilers"), ("supported_templates",)),
}


def check_plugin(plugin: WorldPluginV2) -> tuple[str, ...]:
    """Every way in which the plugin departs from its manifest; empty if it conforms."""
    return tuple(_failures(plugin))


def require_conformance(plugin: WorldPluginV2, static: PluginManifestV3) -> None:
    """Raises `ContractError` unless the plugin is what its manifest file says."""
    if drift := compare_manifests(static, plugin.manifest):
        raise ContractError(f"it differs from its engine-plugin.toml in {', '.join(drift)}")
    if failures := check_plugin(plugin):
        raise ContractError("; ".join(failures))


def assert_authorization_matches(request: ActionRequestV1, authorization: AuthorizationV1) -> None:
    """Raises `ContractError` unless the authorization is for exactly this request."""
    same = ("target_id", "entity_id", "capability_id", "snapshot_id")
    if differing := [name for name in same if getattr(request, name) != getattr(authorization, name)]:
        raise ContractError(f"the authorization has another {' and '.join(differing)} than the request")
    if not authorization.covers(request):
        raise ContractError("the authorization is for another request")


def assert_receipt_terminal(receipt: ExecutionReceiptV2) -> None:
    """Raises `ContractError` while the request is still under way."""
    if not receipt.state.terminal:
        raise ContractError(f"the request {receipt.request_id} is still {receipt.state}")


def observation_fingerprint(observation: TargetObservationV2) -> str:
    """A hash of what was seen. It leaves out when, in which order and at which revision."""
    entities = {entity.id: entity for entity in observation.entities}
    latest = {
        (reading.entity_id, reading.property): (reading.value, reading.grade) for reading in observation.observations
    }
    relations = sorted(map(artifact_sha256, observation.relations or ()))
    return artifact_sha256([observation.target_id, entities, sorted(latest.items()), relations])


def _failures(plugin: WorldPluginV2) -> Iterator[str]:
    manifest = plugin.manifest
    yield from manifest_faults(manifest)
    required = (name for name, member in vars(WorldPluginV2).items() if isinstance(member, property))
    yield from (f"the plugin needs {name}, even if it has none" for name in required if not hasattr(plugin, name))
    for attribute, declaration, methods in _ROLES:
        roles = getattr(plugin, attribute, ())
        if nameless := [type(role).__name__ for role in roles if not isinstance(getattr(role, "id", None), str)]:
            yield from (f"{name} has no id" for name in nameless)
            continue
        loaded = sorted(role.id for role in roles)
        declared = sorted(getattr(manifest, declaration))
        if loaded != declared:
            yield f"{declaration}: the manifest declares {declared} but the plugin has {loaded}"
        for role in roles:
            if getattr(role, "plugin_id", manifest.id) != manifest.id:
                yield f"{role.id} belongs to {role.plugin_id}, not {manifest.id}"
            yield from (f"{role.id} has no {name}()" for name in methods if not callable(getattr(role, name, None)))
            yield from (
                f"{role.id} has no {name}" for name in _ATTRIBUTES.get(attribute, ()) if not hasattr(role, name)
            )
    yield from _uncompiled(plugin, "routines", "routine_compilers")
    yield from _uncompiled(plugin, "goal_templates", "goal_template_compilers")
    for strategy in getattr(plugin, "autonomy_strategies", ()):
        if getattr(strategy, "spec", None) not in manifest.autonomy_strategies:
            yield f"the spec of {getattr(strategy, 'id', 'a strategy')} is not the one in the manifest"
    yield from _unserved(plugin)


def _supported(plugin: WorldPluginV2, roles: str, attribute: str) -> set[str]:
    return {id for role in getattr(plugin, roles, ()) for id in getattr(role, attribute, ())}


def _uncompiled(plugin: WorldPluginV2, templates: str, compilers: str) -> Iterator[str]:
    supported = _supported(plugin, compilers, "supported_templates")
    declared = getattr(plugin.manifest, templates)
    return (f"no compiler supports {template.id}" for template in declared if template.id not in supported)


def _unserved(plugin: WorldPluginV2) -> Iterator[str]:
    manifest = plugin.manifest
    defined = [capability for capability in manifest.capability_families if capability.mutates]
    executed = {*manifest.implements, *(spec.family for spec in defined if not spec.shared)}
    controlled = _supported(plugin, "controllers", "supported_families")
    yield from (f"no controller supports {name}" for name in sorted(executed) if not names_family(controlled, name))
    judged = _supported(plugin, "oracles", "supported_families")
    yield from (f"no oracle supports {spec.family}" for spec in defined if spec.family not in judged)
