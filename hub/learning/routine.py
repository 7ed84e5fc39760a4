"""One routine, in shadow and live. Its record and the moment go in, and a new record comes out."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from engine_sdk import ConditionV1, RoutineCandidateStatus, RoutineStatus, RoutineTemplateSpecV1
from hub.goals.compiler import movable_ids
from hub.goals.evaluation import ConditionTimer, Truth
from hub.heart.record import Activation
from hub.words import DAY

Stage = RoutineCandidateStatus
LEAST_COOLDOWN = 300.0
JUDGE_A_PERSON_AFTER = 100.0  # by then a sensor shows whether they were only leaving
SILENCE = 7200.0
OVERRIDE_MEMORY = 7 * DAY
MAX_OVERRIDES = 3
LONGEST_SHADOW = 28 * DAY
STILL_A_HABIT = 3 * DAY
LEAST_STREAK = 2  # a habit that stopped late in its shadow still has a good average
# firings an hour, of routines that promoted themselves
MAX_IN_A_ZONE = 6
MAX_IN_ALL = 30


@dataclass(frozen=True, slots=True)
class RoutineOffer:
    """The routine that the owner is asked to agree to. It is fixed when the candidate is made."""

    text: str
    template: RoutineTemplateSpecV1
    plugin_id: str
    zone: str
    pattern: float
    guard: ConditionV1
    shadow_guard: ConditionV1
    effect: ConditionV1
    activation: Activation
    conflict_key: str
    desired_state: str
    daily: bool
    cooldown: float

    @property
    def entity_ids(self) -> tuple[str, ...]:
        return movable_ids(self.activation.goal)

    def clashes_with(self, other: "RoutineOffer") -> bool:
        opposed = self.conflict_key == other.conflict_key and self.desired_state != other.desired_state
        return opposed and not set(self.entity_ids).isdisjoint(other.entity_ids)


@dataclass(frozen=True, slots=True)
class Routine:
    """Times are instants. An opportunity in shadow and a firing when live are both a `turn`."""

    id: str
    offer: RoutineOffer
    evidence: str
    stage: Stage
    since: float
    example_at: float
    """When a person last did it."""
    reason: str = ""
    refused: bool = False
    """The owner turned it down or undid it, so it is not offered again."""
    enrollment_id: str | None = None
    """Set if it promoted itself."""
    timers: Mapping[str, ConditionTimer] = field(default_factory=dict)
    turn_at: float = 0
    turn_day: int = 0
    turn_open: bool = False
    agreed: int = 0
    missed: int = 0
    streak: int = 0
    """Turns that agreed since the last miss."""
    lapsing: bool = False
    """The last turn was missed, and nothing has changed since. One lapse is one miss, however long it lasts."""
    judge_at: float | None = None
    """A person has just moved one of its entities, and it keeps still until then."""
    silenced_until: float = 0
    overrides: tuple[float, ...] = ()
    firings: tuple[float, ...] = ()

    @property
    def next_turn(self) -> float:
        return self.turn_at + max(self.offer.cooldown, LEAST_COOLDOWN)


@dataclass(frozen=True, slots=True)
class RoutineInput:
    now: float
    day: int
    """The local date, as an ordinal."""
    guard: Truth
    effect: Truth


@dataclass(frozen=True, slots=True)
class RoutineVerdict:
    routine: Routine
    status: RoutineStatus
    reason: str = ""
    again_at: float = math.inf


def in_shadow(routine: Routine, moment: RoutineInput) -> RoutineVerdict:
    """Step a routine in shadow. It sends nothing, and only counts whether people do what the routine would."""
    template = routine.offer.template
    now = moment.now
    closes_at = routine.turn_at + template.trigger_window_seconds
    if routine.turn_open and (moment.effect or now >= closes_at):
        agreed = now < closes_at
        routine = replace(routine, agreed=routine.agreed + agreed, missed=routine.missed + (not agreed))
        routine = replace(routine, turn_open=False, streak=routine.streak + 1 if agreed else 0, lapsing=not agreed)
    if routine.lapsing and (moment.guard is False or moment.effect):
        routine = replace(routine, lapsing=False)
    if routine.judge_at is not None and now >= routine.judge_at:
        routine = replace(routine, judge_at=None)
    ends_at = routine.since + template.shadow_days * DAY
    closed = routine.agreed + routine.missed
    if now >= ends_at and not routine.turn_open:
        enough = closed >= template.minimum_shadow_opportunities
        counted = f"{routine.agreed} of the {closed} times that it would have acted, you did so"
        if enough and routine.agreed < template.minimum_shadow_agreement * closed:
            return _ended(routine, Stage.REJECTED, now, f"only {counted}")
        if enough and routine.streak >= LEAST_STREAK and now < routine.example_at + STILL_A_HABIT:
            return _ended(routine, Stage.READY_FOR_APPROVAL, now, counted)
        if now >= routine.since + LONGEST_SHADOW:
            return _ended(routine, Stage.REJECTED, now, "the habit stopped")
    rested = routine.judge_at is None and now >= routine.next_turn and not _done_today(routine, moment)
    if moment.guard and moment.effect is False and rested and not (routine.turn_open or routine.lapsing):
        routine = replace(routine, turn_open=True, turn_at=now, turn_day=moment.day)
    closes_at = routine.turn_at + template.trigger_window_seconds if routine.turn_open else math.inf
    instants = (closes_at, ends_at, routine.since + LONGEST_SHADOW, routine.next_turn, routine.judge_at or 0)
    return RoutineVerdict(
        routine, RoutineStatus.SHADOW, f"{routine.agreed} agreed, {routine.missed} missed", _next(now, instants)
    )


def live(
    routine: Routine, moment: RoutineInput, no_authority: str | None, others: Sequence[tuple[Routine, bool]]
) -> RoutineVerdict:
    """`others` are the other live routines, each with whether its guard holds."""
    now = moment.now
    offer = routine.offer
    if no_authority:
        return RoutineVerdict(replace(routine, turn_open=False), RoutineStatus.SUSPENDED, no_authority)
    routine = _after_a_person(routine, moment)
    if len(routine.overrides) >= MAX_OVERRIDES:
        return _ended(replace(routine, refused=True), Stage.ROLLED_BACK, now, "it was overridden three times in a week")
    if quiet_until := routine.judge_at or (routine.silenced_until if now < routine.silenced_until else 0):
        return RoutineVerdict(
            replace(routine, turn_open=False), RoutineStatus.DORMANT, "it yields to a person", quiet_until
        )
    gives_up_at = routine.turn_at + offer.template.trigger_window_seconds
    if routine.turn_open and not moment.effect and now < gives_up_at:
        return RoutineVerdict(
            routine, RoutineStatus.ACTIVE, "it has fired, and its effect is not seen yet", gives_up_at
        )
    routine = replace(routine, turn_open=False)
    if moment.guard is None:
        return RoutineVerdict(routine, RoutineStatus.GUARD_UNCERTAIN, f"nothing shows whether {offer.guard.text}")
    if not moment.guard or moment.effect is not False:
        return RoutineVerdict(routine, RoutineStatus.DORMANT, "there is nothing to do")
    if _done_today(routine, moment):
        return RoutineVerdict(routine, RoutineStatus.DORMANT, "it has run today")
    if now < routine.next_turn:
        return RoutineVerdict(routine, RoutineStatus.DORMANT, "it is cooling down", routine.next_turn)
    if routine.enrollment_id and (free_at := _over_the_rate(routine, [other for other, _ in others], now)):
        return RoutineVerdict(routine, RoutineStatus.SUSPENDED, "routines have fired too often this hour", free_at)
    rivals = (other for other, holds in others if holds and other.offer.clashes_with(offer))
    if rival := next((rival for rival in rivals if rival.offer.template.priority >= offer.template.priority), None):
        return RoutineVerdict(routine, RoutineStatus.CONFLICTED, f"the routine {rival.id} wants otherwise", now + 60)
    firings = (*(at for at in routine.firings if at > now - 3600), now)
    fired = replace(routine, turn_open=True, turn_at=now, turn_day=moment.day, firings=firings)
    return RoutineVerdict(fired, RoutineStatus.ACTIVE, "it has fired", now + offer.template.trigger_window_seconds)


def _after_a_person(routine: Routine, moment: RoutineInput) -> Routine:
    """A person who leaves things as the routine would not have them has gone against it."""
    now = moment.now
    if routine.judge_at is None or now < routine.judge_at:
        return routine
    if not moment.guard or moment.effect is not False:
        return replace(routine, judge_at=None)
    undid_it = now < routine.turn_at + routine.offer.template.trigger_window_seconds
    overrides = tuple(at for at in routine.overrides if at > now - OVERRIDE_MEMORY) + ((now,) if undid_it else ())
    return replace(routine, judge_at=None, silenced_until=now + SILENCE, overrides=overrides)


def _over_the_rate(routine: Routine, others: Sequence[Routine], now: float) -> float | None:
    unasked = [other for other in (routine, *others) if other.enrollment_id]
    in_zone = [other for other in unasked if other.offer.zone == routine.offer.zone]
    for routines, most in (in_zone, MAX_IN_A_ZONE), (unasked, MAX_IN_ALL):
        recent = sorted(at for routine in routines for at in routine.firings if at > now - 3600)
        if len(recent) >= most:
            return recent[-most] + 3600
    return None


def _done_today(routine: Routine, moment: RoutineInput) -> bool:
    """Return whether a daily routine has had its turn.

    The date makes an hour that the clocks repeat count once, and the time covers a guard that spans midnight.
    """
    return routine.offer.daily and (routine.turn_day == moment.day or moment.now < routine.turn_at + DAY / 2)


def _ended(routine: Routine, stage: Stage, now: float, reason: str) -> RoutineVerdict:
    return RoutineVerdict(
        replace(routine, stage=stage, since=now, reason=reason, turn_open=False), RoutineStatus(stage), reason
    )


def _next(now: float, instants: Sequence[float]) -> float:
    return min((instant for instant in instants if instant > now), default=math.inf)
