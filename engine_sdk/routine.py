"""Habits that the hub may offer to take over."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from engine_sdk.template import CompiledGoal


class RoutineCandidateStatus(StrEnum):
    CANDIDATE = "candidate"
    SHADOW = "shadow"
    READY_FOR_APPROVAL = "ready_for_approval"
    PROMOTED = "promoted"
    REJECTED = "rejected"
    ROLLED_BACK = "rolled_back"


class RoutineStatus(StrEnum):
    SHADOW = "shadow"
    READY_FOR_APPROVAL = "ready_for_approval"
    ACTIVE = "active"
    DORMANT = "dormant"
    GUARD_UNCERTAIN = "guard_uncertain"
    CONFLICTED = "conflicted"
    SUSPENDED = "suspended"
    REJECTED = "rejected"
    ROLLED_BACK = "rolled_back"


@dataclass(frozen=True, slots=True)
class RoutineTemplateSpecV1:
    """A `[[routines]]` table: a kind of habit to look for, and how long to try it before it is offered."""

    id: str
    capability_family: str
    description: str = ""
    pattern_schema: Mapping[str, Any] = field(default_factory=dict)
    """JSON Schema for a pattern's number."""
    pattern_tolerance: float = 0
    """Examples this close together are of one pattern."""
    pattern_step: float = 1
    guard_schema: Mapping[str, Any] = field(default_factory=dict)
    """JSON Schema for the guard's text."""
    goal_schema: Mapping[str, Any] = field(default_factory=dict)
    """JSON Schema for the keys of the goal."""
    priority: int = 0
    """Among routines. An owner's goal outranks them all."""
    shadow_days: int = 7
    """This and the next two can only be raised."""
    minimum_shadow_opportunities: int = 3
    minimum_shadow_agreement: float = 0.8
    trigger_window_seconds: float = 1800


@dataclass(frozen=True, slots=True)
class RoutineCandidateV1:
    """A pattern that has passed the evidence gates."""

    id: str
    template_id: str
    zone: str
    pattern: float
    examples: int
    """How many fit the pattern."""
    days: int
    """On how many days those fell."""
    out_of_days: int
    zone_readings: tuple[str, ...] = ()
    """The names of the readings that the zone has."""


@dataclass(frozen=True, slots=True)
class RoutineSpecV1:
    """Conditions are in the words of a goal file."""

    offer: str
    """What it would do, as "switch the lights in hall off at 23:15"."""
    evidence: str
    """A sentence on what the person has been doing."""
    guard: str
    effect: str
    """What is seen once a person, or the routine, has done it."""
    goal: CompiledGoal
    """What the hub pursues from the guard's firing until the effect is seen. It has no `when`."""
    conflict_key: str
    desired_state: str
    """Routines with one conflict key and entity, and different states, clash."""
    shadow_guard: str = ""
    """The guard while in shadow, where a person may be a little earlier than the routine would."""
    daily: bool = False
    cooldown_seconds: float = 300


@dataclass(frozen=True, slots=True)
class AutonomyProfileV1:
    """A record of a delegated scope, for plugins that keep such records. The hub grants nothing for one."""

    id: str
    plugin_id: str
    entity_ids: tuple[str, ...] = ()
    routine_template_ids: tuple[str, ...] = ()
