"""What brains are asked and what they answer. Every answer is untrusted advice."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from engine_sdk.frozen import quick_init
from engine_sdk.goal import DesiredEffectV1
from engine_sdk.world import ReadingKey, Value, WorldSnapshotV2


class DecisionKindV2(StrEnum):
    QUERY_WORLD = "query_world"
    CONSULT_SPECIALIST = "consult_specialist"
    PROPOSE_EFFECT = "propose_effect"
    WAIT = "wait"
    COMPLETE = "complete"
    ABANDON = "abandon"


@quick_init
@dataclass(frozen=True, slots=True)
class Aim:
    """What a condition asks of one reading: a `value`, or a number from `low` to `high`."""

    reading: ReadingKey
    value: Value = None
    low: float | None = None
    high: float | None = None


@quick_init
@dataclass(frozen=True, slots=True)
class Move:
    """How a brain wants one entity to be. The hub turns it into a proposal if it is not so already."""

    entity_id: str
    capability_family: str
    parameters: Mapping[str, Any]
    rationale: str = ""
    needed: bool = True
    """False if the goal holds either way. Such a move gives way to any goal that needs the entity."""
    predicted: Mapping[ReadingKey, float] = field(default_factory=dict)
    """What the readings of the goal's constraint will be, at worst, once it is made."""
    on_release: Mapping[str, Any] = field(default_factory=dict)
    """Parameters for the hub to send if the goal is paused, is retired or loses its evidence after this move."""


@dataclass(frozen=True, slots=True)
class SpecialistRequest:
    """One aim that no command sets directly, and the means to reach it."""

    aim: Aim
    entity_ids: tuple[str, ...]
    """What the goal may move, in the owner's order."""
    blocked: frozenset[str] = frozenset()
    """Those it cannot move now: unreachable, held for a person, or needed by a higher goal."""
    constraints: tuple[Aim, ...] = ()
    memory: Mapping[str, Any] = field(default_factory=dict)
    """What the specialist last returned for this goal and reading."""
    ending: bool = False
    """The aim no longer applies. Stop whatever must not be left running."""
    moved_by_hand: Mapping[str, float] = field(default_factory=dict)
    """By entity, the instant at which a person last moved it, whether or not the goal yields to that."""


@dataclass(frozen=True, slots=True)
class SpecialistAdviceV1:
    """A specialist's answer: the moves to make now, and what to remember until it is asked again."""

    moves: tuple[Move, ...] = ()
    """Repeat a move for as long as it is wanted: that is what keeps other goals off the entity."""
    rationale: str = ""
    stuck: bool = False
    """The aim is out of reach, for the reason in `rationale`."""
    look_again_at: float | None = None
    memory: Mapping[str, Any] = field(default_factory=dict)
    """JSON to keep, across restarts too, until the goal gets a new version."""


@quick_init
@dataclass(frozen=True, slots=True)
class ContextProjection:
    """The input of an executive: the effect to bring about, and the readings and limits that bear on it."""

    snapshot: WorldSnapshotV2
    effect: DesiredEffectV1
    aims: tuple[Aim, ...]
    constraints: tuple[Aim, ...] = ()
    constraint_holds: bool = True
    blocked: frozenset[str] = frozenset()
    memory: Mapping[str, Any] = field(default_factory=dict)
    ending: bool = False
    effect_holds: bool = False
    moved_by_hand: Mapping[str, float] = field(default_factory=dict)


@quick_init
@dataclass(frozen=True, slots=True)
class BrainDecisionV2:
    """What the executive brain decides for a goal in one step."""

    kind: DecisionKindV2
    rationale: str = ""
    moves: tuple[Move, ...] = ()
    stuck: bool = False
    look_again_at: float | None = None
    memory: Mapping[str, Any] = field(default_factory=dict)
    specialist_id: str | None = None
