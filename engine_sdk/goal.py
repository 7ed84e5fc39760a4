"""What should be true."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from engine_sdk.operators import Operator
from engine_sdk.world import ReadingKey, Value


class GoalModeV2(StrEnum):
    ACHIEVE = "achieve"
    MAINTAIN = "maintain"


@dataclass(frozen=True, slots=True)
class ConditionV1:
    """A node of a condition, bound to entity ids.

    `engine_sdk.operators.SHAPES` says what each `op` means, and which `args` and `value` it takes.
    """

    op: Operator
    args: tuple["ConditionV1", ...] = ()
    value: Value = None
    entity_id: str = ""
    property: str = ""
    text: str = ""
    """How the owner wrote it."""

    def walk(self) -> Iterator["ConditionV1"]:
        """Itself and every node under it, each before its `args`."""
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += node.args[::-1]

    def reads(self) -> tuple[ReadingKey, ...]:
        return tuple(dict.fromkeys((node.entity_id, node.property) for node in self.walk() if node.op == "read"))


@dataclass(frozen=True, slots=True)
class ScopedConditionV1:
    """A condition about one entity. A reading in it with no `entity_id` is that entity's."""

    entity_id: str
    condition: ConditionV1


@dataclass(frozen=True, slots=True)
class DesiredEffectV1:
    """A condition to bring about, and the entities and families that may be used for it, in the owner's order."""

    id: str
    condition: ConditionV1
    entity_ids: tuple[str, ...] = ()
    capability_families: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class GoalSpecV2:
    """One activated version of a goal. The fields are the keys of a goal file; durations are seconds."""

    id: str
    version: int
    mode: GoalModeV2
    effect: DesiredEffectV1 | None
    """None for a goal that only raises its alert."""
    otherwise: DesiredEffectV1 | None = None
    fallback: DesiredEffectV1 | None = None
    when: ConditionV1 | None = None
    start_if: ConditionV1 | None = None
    within: ConditionV1 | None = None
    until: ConditionV1 | None = None
    linger: float = 0
    yield_for: float = 3600
    priority: int = 0
    latch: bool = False
    alert: str | None = None
    urgent: bool = False
    actions_per_hour: int | None = None
    brain_calls_per_day: int | None = None
    template_id: str | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)
    """Those of its template."""
    reads: Mapping[str, ReadingKey] = field(default_factory=dict)
    """By label, what its template's `CompiledGoal.reads` stand for. They are in its snapshots, and wake it."""
    planned: tuple[str, ...] = ()
    """The names of the readings that its template's planner gives."""
    over: float = 0
    infers_direction: bool = True
    """One bound says which way a device moves a reading, even one of unknown meaning. False for a new goal."""
    alert_values: Mapping[str, ConditionV1] = field(default_factory=dict)
    """By what stands between braces in `alert`, its reading. These neither wake the goal nor make it uncertain."""
    repeat: float = 0
    people: tuple[str, ...] = ()
    """The people in `to`, by name."""
    speakers: tuple[str, ...] = ()
    """The entities in `to`."""

    def effects(self) -> tuple[DesiredEffectV1, ...]:
        return tuple(filter(None, (self.effect, self.otherwise, self.fallback)))

    def conditions(self) -> tuple[ConditionV1, ...]:
        guards = (self.when, self.start_if, self.within, self.until)
        return (*(guard for guard in guards if guard), *(effect.condition for effect in self.effects()))
