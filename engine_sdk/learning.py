"""What people did, and the preferences that may be learned from it. Learning never widens a permission."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any

from engine_sdk.world import EntityV1, EvidenceGrade, ReadingKey, Value, WorldSnapshotV2


class PreferencePromotionMode(StrEnum):
    EXPLICIT_ONLY = "explicit_only"
    SHADOW_LOW_RISK = "shadow_low_risk"


class LearningStatus(StrEnum):
    CANDIDATE = "candidate"
    SHADOW = "shadow"
    PROMOTED = "promoted"
    REJECTED = "rejected"
    ROLLED_BACK = "rolled_back"


@dataclass(frozen=True, slots=True)
class PreferenceSpecV1:
    """The level at which a goal keeps one reading: the middle of its band, or its one bound."""

    id: str
    capability_family: str
    property: str
    """A goal has the preference if it compares a reading of this name with numbers, and may use the family."""
    description: str = ""
    value_schema: Mapping[str, Any] = field(default_factory=dict)
    unit: str = ""
    promotion_mode: PreferencePromotionMode = PreferencePromotionMode.EXPLICIT_ONLY
    tolerance: float = 0
    """Examples this close together are of one value."""
    step: float = 1
    """What a learned value is rounded to."""
    relative: bool = False
    """An example moves the level by `new_value - old_value`, rather than to `new_value`."""
    spans: Mapping[str, Any] = field(default_factory=dict)
    """By name, a start and an end such as `["19:00", "07:00"]`. Each is a context with its own value."""


@dataclass(frozen=True, slots=True)
class BehaviorSignalV1:
    """One example of what people want. It is about a preference, a routine, or neither."""

    id: str
    """A later signal with the same id takes the place of the earlier one."""
    plugin_id: str
    target_id: str
    entity_id: str
    capability_family: str
    at: float
    """POSIX seconds."""
    preference_id: str = ""
    old_value: Value = None
    new_value: Value = None
    context: str = ""
    """Left empty, it is the span of the day that `at` is in."""
    grade: EvidenceGrade = EvidenceGrade.INFERRED
    routine_template_id: str = ""
    zone: str = ""
    """The area, or the device, that the routine would be about."""
    pattern: float | None = None
    """The one number that the routine turns on, such as its time of day."""
    contradicts: bool = False
    """The person said outright that they do not want this."""


@dataclass(frozen=True, slots=True)
class BehaviorBatchV1:
    signals: tuple[BehaviorSignalV1, ...] = ()
    cursor: str = ""
    """Where to read on from."""
    more: bool = False


@dataclass(frozen=True, slots=True)
class Deed:
    """A change that the hub put down to a person. Changes to one entity in quick succession are one deed."""

    entity: EntityV1
    area_id: str | None
    zone: str
    """The name of its area, else of its device."""
    at: datetime
    """In the home's time zone."""
    was: Mapping[str, Value]
    values: Mapping[str, Value]
    before: WorldSnapshotV2
    """The entity and its area, as the person came to it."""
    after: WorldSnapshotV2
    """The same, once slow sensors have had time to report."""
    unchanged_for: Mapping[ReadingKey, float]
    """By reading in `before`, the seconds since it had last changed."""


@dataclass(frozen=True, slots=True)
class LearningCandidateV1:
    """A value that the hub may have learned for a preference, with how far it has been tried."""

    id: str
    goal_id: str
    preference_id: str
    effect_id: str
    context: str
    old_value: float | None
    """None where the goal had the level that its text gives."""
    new_value: float
    status: LearningStatus
    since: float
    """POSIX seconds: when it got its status or, in shadow, the time of its newest example."""
    evidence: str
    """In words for the owner."""
    reason: str = ""
