"""`engine-plugin.toml`: what a plugin says it is, readable without importing it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from engine_sdk.autonomy import AutonomyStrategySpecV1
from engine_sdk.canonical import artifact_sha256, canonical_data
from engine_sdk.capability import CapabilitySpecV2, PrivacyRule
from engine_sdk.flow_specs import FlowSpec, HintSpec, OperationSpec
from engine_sdk.house import HouseAccess
from engine_sdk.learning import PreferenceSpecV1
from engine_sdk.meaning import DeviceKind
from engine_sdk.routine import RoutineTemplateSpecV1
from engine_sdk.template import GoalTemplateSpecV1

MANIFEST_NAME = "engine-plugin.toml"
CONTRACT_V3 = "engine.plugin/v3"
CONTRACT_V2 = "engine.plugin/v2"
"""v3 with no autonomy: it has no strategies or goal templates, and so needs no conflict domains."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ProcessSpec:
    """The `[process]` table, with which a plugin that only brings devices asks for a process of its own."""

    requirements: str = ""
    """A pip requirements file beside the manifest. With one, the plugin also has an environment of its own."""
    python: str = "3.11"
    """The oldest Python that it runs on."""


@dataclass(frozen=True, slots=True, kw_only=True)
class PluginManifestV3:
    """A plugin's manifest. The hub reads it before it imports the plugin, and holds the plugin to it."""

    id: str
    version: str
    engine_api: str
    contract_version: str
    description: str = ""
    autostart: bool = False
    """It runs even with no table in `engine.toml`."""
    title: str = ""
    """Its name for people, such as "Home Assistant"."""
    setup_module: str = ""
    """A light module whose functions answer for flows, operations and offers that no running plugin answers for."""
    armed_by: str = ""
    """An environment variable that must be 1 before it writes anything. On the appliance the page sets it."""
    recipients_key: str = ""
    """The table within its settings whose keys are the people that it has an address for."""
    world_providers: tuple[str, ...] = ()
    controllers: tuple[str, ...] = ()
    executors: tuple[str, ...] = ()
    effect_oracles: tuple[str, ...] = ()
    specialists: tuple[str, ...] = ()
    vocabularies: tuple[str, ...] = ()
    lifecycle_observers: tuple[str, ...] = ()
    experience_providers: tuple[str, ...] = ()
    routine_compilers: tuple[str, ...] = ()
    implements: tuple[str, ...] = ()
    """Shared families, defined by another plugin, that it executes. `home.*` stands for all that begin so."""
    service_types: tuple[str, ...] = ()
    """The mDNS types, such as `_wled._tcp`, under which the hub looks for things that it can adopt."""
    entity_types: tuple[str, ...] = ()
    relation_types: tuple[str, ...] = ()
    observation_types: tuple[str, ...] = ()
    capability_families: tuple[CapabilitySpecV2, ...] = ()
    device_kinds: tuple[DeviceKind, ...] = ()
    preferences: tuple[PreferenceSpecV1, ...] = ()
    routines: tuple[RoutineTemplateSpecV1, ...] = ()
    observation_privacy: tuple[PrivacyRule, ...] = ()
    flows: tuple[FlowSpec, ...] = ()
    operations: tuple[OperationSpec, ...] = ()
    hints: tuple[HintSpec, ...] = ()
    settings_schema: Mapping[str, Any] = field(default_factory=dict)
    """JSON Schema for its table in `engine.toml`."""
    needs: Mapping[str, Any] = field(default_factory=dict)
    process: ProcessSpec | None = None
    house_access: HouseAccess = HouseAccess.NONE
    """`access` under `[house]`: what it asks the owner for."""
    store_identity: str = ""
    store_schema_version: int = 1
    strategies: tuple[str, ...] = ()
    goal_template_compilers: tuple[str, ...] = ()
    autonomy_strategies: tuple[AutonomyStrategySpecV1, ...] = ()
    goal_templates: tuple[GoalTemplateSpecV1, ...] = ()

    @property
    def fingerprint(self) -> str:
        return artifact_sha256(self)


PluginManifestV2 = PluginManifestV3
"""A v2 manifest is the same record, with its last four fields empty."""


def names_family(names: Iterable[str], family: str) -> bool:
    """Whether `implements` or `supported_families` names the family, exactly or as `home.*` does."""
    return any(family == name or (name.endswith(".*") and family.startswith(name[:-1])) for name in names)


def compare_manifests(static: PluginManifestV3, loaded: PluginManifestV3) -> tuple[str, ...]:
    """The fields in which two manifests differ."""
    one = canonical_data(static)
    other = canonical_data(loaded)
    return tuple(name for name in sorted(one | other) if one.get(name) != other.get(name))
