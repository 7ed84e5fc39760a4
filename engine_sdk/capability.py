"""What can be done to a world, as a manifest declares it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from engine_sdk.canonical import artifact_sha256
from engine_sdk.world import Value


class ControlLayer(StrEnum):
    QUERY = "query"
    SEMANTIC = "semantic"
    ACTUATOR = "actuator"


class InvocationModeV2(StrEnum):
    IMMEDIATE = "immediate"
    TASK = "task"
    STREAM = "stream"


class RiskClass(StrEnum):
    READ_ONLY = "read_only"
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"


class PrivacyClass(StrEnum):
    PUBLIC = "public"
    LOCAL = "local"
    SENSITIVE = "sensitive"
    CAMERA = "camera"


@dataclass(frozen=True, slots=True)
class PrivacyRule:
    """How private a plugin's readings are. The first rule that fits counts."""

    property: str
    """A glob."""
    privacy_class: PrivacyClass
    """`class` in a manifest."""


@dataclass(frozen=True, slots=True)
class CapabilitySpecV2:
    """One family of commands: the parameters that it takes, its risk, and the properties that show its effect."""

    id: str
    family: str
    version: str = "1"
    description: str = ""
    control_layer: ControlLayer = ControlLayer.QUERY
    invocation_mode: InvocationModeV2 = InvocationModeV2.IMMEDIATE
    risk_class: RiskClass = RiskClass.READ_ONLY
    privacy_class: PrivacyClass = PrivacyClass.LOCAL
    idempotent: bool = False
    deadline_ms: int = 30_000
    input_schema: Mapping[str, Any] = field(default_factory=dict)
    """JSON Schema for a request's exact parameters."""
    effect_schema: Mapping[str, Any] = field(default_factory=dict)
    """JSON Schema for a proposal's parameters. Empty means the same as `input_schema`."""
    units: Mapping[str, str] = field(default_factory=dict)
    limits: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """By parameter, its `min` and `max`."""
    preconditions: tuple[str, ...] = ()
    """Properties of the entity that must be true."""
    effect_measurements: tuple[str, ...] = ()
    """The properties it changes. A parameter of the same name sets one, with no specialist needed."""
    recovery: str = ""
    opaque: bool = False
    conflict_domain: str = ""
    shared: bool = False
    """Other plugins may implement the family."""
    high_risk_schema: Mapping[str, Any] = field(default_factory=dict)
    """Parameters that fit this JSON Schema are high risk, whatever `risk_class` says."""
    rest: Mapping[str, Value] = field(default_factory=dict)
    """The parameters that bring an entity to rest. Run and rest limits count from them."""
    timer_parameter: str = ""
    """The parameter that takes the seconds after which an entity with a timer rests by itself."""
    settle_ms: int = 0
    """How long after the answer the oracle waits before it rules."""

    @property
    def mutates(self) -> bool:
        return self.control_layer is not ControlLayer.QUERY

    @property
    def fingerprint(self) -> str:
        """The contract that a mandate pins. Rewording and retiming leave it alone."""
        return artifact_sha256(replace(self, description="", recovery="", deadline_ms=0, settle_ms=0))
