"""A standing permission. Nothing but the owner's activation makes or widens one."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from engine_sdk import AutonomyBindingV1, CapabilitySpecV2, EntityV1, PrivacyClass, RiskClass
from hub.plugins.registry import Registry

LEARNING = "learning.low-risk"
_RISKS = list(RiskClass)


@dataclass(frozen=True, slots=True)
class FamilyContract:
    """What the owner agreed to of one capability family. An upgrade that keeps to this leaves the mandate in force."""

    version: str
    """The family's id and major version."""
    risk: RiskClass
    parameters: tuple[str, ...] | None
    """Those that may be sent. None if the family does not list its parameters."""
    high_risk_schema: Mapping[str, Any] = field(default_factory=dict)
    fingerprint: str | None = None
    """In the place of the above, where a store of format 1 says no more and the family has not been met since."""

    @classmethod
    def of(cls, spec: CapabilitySpecV2) -> "FamilyContract":
        listed = spec.input_schema.get("properties")
        return cls(_major_version(spec), spec.risk_class, listed and tuple(sorted(listed)), spec.high_risk_schema)

    def breach(self, spec: CapabilitySpecV2) -> str | None:
        """Return how the family's present definition differs from what the owner agreed to, or None."""
        if self.fingerprint is not None:
            return None if self.fingerprint == spec.fingerprint else f"{spec.family} has changed"
        if self.version != _major_version(spec):
            return f"{spec.family} has another major version"
        if _RISKS.index(spec.risk_class) > _RISKS.index(self.risk):
            return f"{spec.family} is now {spec.risk_class} risk"
        return None

    def grants(self, parameter: str) -> bool:
        return self.parameters is None or parameter in self.parameters


def _major_version(spec: CapabilitySpecV2) -> str:
    return f"{spec.id} {spec.version.partition('.')[0]}"


@dataclass(frozen=True, slots=True)
class Mandate:
    """The exact permission of one actor: which entities and families it may use, within which limits."""

    id: str
    plugins: tuple[str, ...]
    targets: tuple[str, ...]
    entities: tuple[str, ...]
    families: tuple[str, ...]
    contracts: Mapping[str, FamilyContract]
    """By family."""
    activated_by: str
    limits: Mapping[str, Any] = field(default_factory=dict)
    """`parameters.<name>.min`, `parameters.<name>.max` and `allow_high_risk`."""
    privacy: tuple[PrivacyClass, ...] = ()
    valid_from: float | None = None
    """POSIX seconds, as is `valid_until`."""
    valid_until: float | None = None
    revoked: bool = False
    learning: tuple[str, ...] = ()
    binding: AutonomyBindingV1 | None = None
    """Set where it comes from an enrollment, and not from the owner directly."""

    def grants(self, family: str, parameter: str) -> bool:
        return family in self.contracts and self.contracts[family].grants(parameter)


def exact_mandate(
    id: str, entities: Sequence[EntityV1], registry: Registry, allow: Collection[str], valid_until: float | None
) -> Mandate:
    """A mandate for these entities as they are now, and for nothing that turns up later."""
    capabilities = [capability for entity in entities for capability in registry.capabilities(entity)]
    return Mandate(
        id,
        plugins=tuple(sorted({capability.owner.manifest.id for capability in capabilities})),
        targets=tuple(sorted({entity.target_id for entity in entities})),
        entities=tuple(sorted({entity.id for entity in entities})),
        families=tuple(sorted({capability.spec.family for capability in capabilities})),
        contracts={capability.spec.family: FamilyContract.of(capability.spec) for capability in capabilities},
        activated_by="owner",
        limits={"allow_high_risk": True} if "high_risk" in allow else {},
        privacy=tuple(privacy for privacy in PrivacyClass if privacy in allow),
        valid_until=valid_until,
    )


def breaches(mandate: Mandate, registry: Registry) -> Iterator[str]:
    """Yield each reason why the mandate no longer holds with the plugins that run now."""
    for family in mandate.families:
        contract = mandate.contracts[family]
        spec = registry.family(family)
        if spec is None:
            yield f"no running plugin defines {family}"
        elif breach := contract.breach(spec):
            yield breach
        elif lacking := [name for name in spec.input_schema.get("required", ()) if not contract.grants(name)]:
            yield f"{family} now needs the parameter {lacking[0]}"


def spelled_out(mandate: Mandate, registry: Registry) -> Mandate:
    """The mandate with a whole contract in the place of each fingerprint that still fits its family."""
    whole = {
        family: FamilyContract.of(spec)
        for family, contract in mandate.contracts.items()
        if contract.fingerprint and (spec := registry.family(family)) and not contract.breach(spec)
    }
    return replace(mandate, contracts={**mandate.contracts, **whole}) if whole else mandate
