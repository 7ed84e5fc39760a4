"""Typed goal templates: a plugin's own kinds of goal, made from a few checked parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from engine_sdk.capability import RiskClass
from engine_sdk.goal import GoalModeV2
from engine_sdk.world import PropertySpec, Value

PLAN = "plan"
"""In the place of an entity's id, for the readings that a goal's own planner works out."""


@dataclass(frozen=True, slots=True)
class GoalTemplateSpecV1:
    """A `[[goal_templates]]` table: a ready-made goal, and the parameters that it takes."""

    id: str
    capability_families: tuple[str, ...]
    """All that its goals may command."""
    version: str = "1"
    description: str = ""
    mode: GoalModeV2 = GoalModeV2.ACHIEVE
    parameter_schema: Mapping[str, Any] = field(default_factory=dict)
    """JSON Schema for `with`. A string's `format` may be `device`, `reading`, `area`, `duration` or `time-of-day`.

    The compiler gets names as slugs, and durations and times of day in seconds.
    """
    goal_schema: Mapping[str, Any] = field(default_factory=dict)
    """JSON Schema for the keys that it compiles to."""
    risk_class: RiskClass = RiskClass.LOW


@dataclass(frozen=True, slots=True)
class GoalCandidate:
    """A template with its parameters, as an owner writes it or a strategy proposes it."""

    template_id: str
    parameters: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class CompiledGoal:
    """A goal in the words of a goal file. The hub checks and binds it as it does any."""

    keys: Mapping[str, Any]
    """Such as `when`, `maintain` and `using`. Never `allow`, `expires`, `for_each` or `learn`."""
    reads: Mapping[str, str] = field(default_factory=dict)
    """By a label of the plugin's choice, readings that its planner or specialist needs. See `GoalSpecV2.reads`."""
    plan: Mapping[str, PropertySpec] = field(default_factory=dict)
    """The readings that its planner gives, which the conditions name as `plan.NAME`."""


@dataclass(frozen=True, slots=True)
class Period:
    """One stretch of a plan, from `start` to `end` in POSIX seconds."""

    start: float
    end: float
    label: str = ""
    """What runs then; empty for a stretch that is only shown for its price."""
    watts: float = 0
    price: float | None = None
    """For one kWh."""


@dataclass(frozen=True, slots=True)
class Outlook:
    """What a planner makes of one moment."""

    readings: Mapping[str, Value]
    """By the names in `CompiledGoal.plan`. One that is None or left out is unknown."""
    memory: Mapping[str, Any] = field(default_factory=dict)
    """JSON that comes back in the next call. Each change is written to disk, so change it seldom."""
    look_again_at: float | None = None
    remark: str = ""
    """Added to the goal's reason. Each change is journalled, so it holds no live value."""
    stuck: bool = False
    """The goal's purpose is out of reach, for the reason in `remark`. It is pursued all the same."""
    periods: tuple[Period, ...] = ()
    """The plan ahead, for the owner to look at."""
