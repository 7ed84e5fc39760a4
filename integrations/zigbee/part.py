"""One of zha's entities as the hub needs it: which attributes say how it is, and how to command it."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from engine_sdk import EvidenceGrade, PropertySpec, Value

Parameters: TypeAlias = Mapping[str, Any]

QUICK_CHECKS = (0.25, 1.5)


class AttributeSource(NamedTuple):
    """An attribute of a device."""

    cluster: Any
    attribute: str


@dataclass(frozen=True, slots=True)
class ZigbeeProperty:
    spec: PropertySpec
    value: Callable[..., Value]
    """It is given what the device last said of each source. With no sources it follows zha's entity."""
    sources: tuple[AttributeSource, ...] = ()
    grade: EvidenceGrade = EvidenceGrade.OBSERVED


@dataclass(frozen=True, slots=True)
class ZigbeePart:
    entity_type: str
    readings: Mapping[str, ZigbeeProperty]
    family: str = ""
    command: Callable[[Parameters], Awaitable[object]] | None = None
    limits: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    checks: tuple[float, ...] = QUICK_CHECKS
    """The pauses after a command, after each of which the device is asked unless it has said that it is there."""

    @property
    def is_held_by_zha(self) -> bool:
        """Return whether this is a choice, such as a siren's tone, that zha keeps and sends with later commands."""
        return self.entity_type == "select" and not self.readings["value"].sources


def sources(cluster: Any, *attributes: str) -> tuple[AttributeSource, ...]:
    return tuple(AttributeSource(cluster, attribute) for attribute in attributes)
