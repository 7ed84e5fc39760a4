"""Levels that people keep adjusting: from examples through a shadow to a new version of the goal, and back."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from engine_sdk import (
    BehaviorSignalV1,
    ConditionV1,
    DesiredEffectV1,
    LearningCandidateV1,
    LearningStatus,
    Milestone,
    PreferencePromotionMode,
    PreferenceSpecV1,
    WorldSnapshotV2,
    artifact_sha256,
)
from hub.authority.mandate import LEARNING
from hub.errors import Cause, Refusal
from hub.goals.levels import PreferredLevel, with_preferred, written_level
from hub.heart.goal_index import ActiveGoal
from hub.heart.heart import Heart
from hub.learning.evidence import LEAST_SHARE, Example, fitting, habit_in
from hub.learning.examples import Examples
from hub.plugins.schemas import Schema
from hub.runtime import Runtime
from hub.store.chain import EntryKind
from hub.words import DAY, parse_time_of_day, spell, suggestion
from hub.world.lookup import ResolvedReading, find_reading

KIND = "preference"
SHADOW = 7 * DAY
MAX_CANDIDATES = 200
UNLINKED = "unlinked"
_WATCH = "preferences"


@dataclass(frozen=True)
class PreferenceCandidate:
    shown: LearningCandidateV1
    subject: str
    """Names its examples, and changes with the goal's text."""


class Preferences:
    """Learns the levels that people keep adjusting, tries them in shadow, and writes them into goals."""

    def __init__(
        self, runtime: Runtime, heart: Heart, stored: dict[str, PreferenceCandidate], examples: Examples
    ) -> None:
        self._runtime = runtime
        self._heart = heart
        self._examples = examples
        self.candidates = dict(sorted(stored.items(), key=lambda pair: int(pair[0])))

    def resume(self) -> None:
        if any(self._in_shadow()):
            self._runtime.watches.add(_WATCH, tuple, self._close_shadows)

    def specs(self) -> dict[str, PreferenceSpecV1]:
        return {id: spec for id, (_, spec) in self._runtime.registry.declared("preferences").items()}

    def level(self, active_goal: ActiveGoal, spec: PreferenceSpecV1, effect_id: str, context: str) -> float | None:
        """The level in force, or None if the goal has no such preference."""
        effect = _written_effect(active_goal, effect_id)
        if effect is None or written_level(effect, spec.property) is None:
            return None
        values = (_stored(active_goal, spec.id, effect_id, stored_context) for stored_context in (context, ""))
        return next((value for value in values if value is not None), written_level(effect, spec.property))

    def take(self, signal: BehaviorSignalV1, spec: PreferenceSpecV1) -> None:
        old = signal.old_value
        new = signal.new_value
        linked = False
        if not isinstance(new, int | float) or (spec.relative and not isinstance(old, int | float)):
            return
        span = signal.context or self._span_at(spec, signal.at)
        day = int(signal.at // DAY)
        for active_goal in (self._heart.goals[id] for id in self._heart.movers(signal.entity_id)):
            effect_id = "main" if active_goal.record.guard.on else "otherwise"
            level = self.level(active_goal, spec, effect_id, span)
            if level is None or LEARNING not in active_goal.activation.mandate.learning:
                continue
            linked = True
            value = level + new - float(old or 0) if spec.relative else new
            self._examples.add(
                _subject(active_goal, spec), Example(signal.id, signal.at, day, value, f"{effect_id} {span}")
            )
            if signal.contradicts:
                self._dismiss(active_goal, spec, "the owner said otherwise")
            elif spec.promotion_mode is PreferencePromotionMode.SHADOW_LOW_RISK:
                self._consider(active_goal, spec)
        if not linked:
            self._examples.add(UNLINKED, Example(signal.id, signal.at, day, new, spec.id))

    def correct(
        self, active_goal: ActiveGoal, spec: PreferenceSpecV1, value: object, context: str
    ) -> LearningCandidateV1:
        if self.level(active_goal, spec, "main", context) is None or not active_goal.activation.file:
            raise Refusal(Cause.UNKNOWN_NAME, f"the goal {active_goal.id} keeps no {spec.property} at a level")
        if context and context not in spec.spans:
            raise Refusal(Cause.UNKNOWN_NAME, f"{spec.id} has no context {context!r}{suggestion(context, spec.spans)}")
        fault = Schema(spec.value_schema).fault(value)
        if fault or isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
            raise Refusal(Cause.INVALID_VALUE, fault.message.replace("data", "the value") if fault else "give a number")
        self._dismiss(active_goal, spec, "the owner corrected it")
        id = self._add(active_goal, spec, "main", context, value, self._runtime.clock.wall(), "The owner said so.")
        self._promote(id, active_goal, spec)
        if not context:  # the owner's word for all times outranks what was learned for some
            others = (
                preferred
                for preferred in active_goal.activation.preferred
                if preferred.preference_id == spec.id and preferred.context
            )
            for other in (other for other in others if other.effect_id == "main"):
                self._set(self._heart.goals[active_goal.id], spec, "main", other.context, None)
        return self.candidates[id].shown

    def roll_back(self, id: str) -> LearningCandidateV1:
        """A candidate still in shadow is rejected instead."""
        candidate = self.candidates[id].shown
        active_goal = self._heart.goals.get(candidate.goal_id)
        spec = self.specs().get(candidate.preference_id)
        if candidate.status is LearningStatus.SHADOW:
            self._examples.forget(self.candidates[id].subject)
            return self._settle(id, LearningStatus.REJECTED, "the owner said no")
        if candidate.status is not LearningStatus.PROMOTED:
            raise Refusal(Cause.CONFLICT, f"the candidate {id} is {candidate.status}, so there is nothing to roll back")
        where = candidate.effect_id, candidate.context
        if not (active_goal and spec) or _stored(active_goal, spec.id, *where) != candidate.new_value:
            raise Refusal(
                Cause.CONFLICT, f"the goal {candidate.goal_id} or its {candidate.preference_id} has changed since"
            )
        self._set(active_goal, spec, *where, candidate.old_value)
        self._examples.forget(_subject(active_goal, spec))
        return self._settle(id, LearningStatus.ROLLED_BACK)

    def _consider(self, active_goal: ActiveGoal, spec: PreferenceSpecV1) -> None:
        subject = _subject(active_goal, spec)
        habit = habit_in(self._examples.of(subject), spec.tolerance, spec.step)
        if habit is None or any(candidate.subject == subject for candidate in self._in_shadow()):
            return
        effect_id, _, span = habit.context.partition(" ")
        unchanged = abs(habit.value - (self.level(active_goal, spec, effect_id, span) or 0)) < spec.step
        if unchanged or Schema(spec.value_schema).fault(habit.value):
            return
        evidence = (
            f"You set the {spec.property} of {active_goal.id} to about {spell(habit.value, spec.unit)}"
            f"{' by ' + span if span else ''} {len(habit.fitting)} times on {habit.days} days."
        )
        self._add(active_goal, spec, effect_id, span, habit.value, habit.fitting[-1].at, evidence)
        text = f"{evidence} If that goes on for a week, the goal will follow."
        self._runtime.journal.announce(Milestone.CANDIDATE_CREATED, text, active_goal.id)
        self._runtime.watches.add(_WATCH, tuple, self._close_shadows)

    def _close_shadows(self, snapshot: WorldSnapshotV2) -> float:
        if not self._runtime.clock.trusted():
            return math.inf
        for candidate in [
            candidate for candidate in self._in_shadow() if snapshot.wall >= candidate.shown.since + SHADOW
        ]:
            shown = candidate.shown
            active_goal = self._heart.goals.get(shown.goal_id)
            spec = self.specs().get(shown.preference_id)
            if not (active_goal and spec and _subject(active_goal, spec) == candidate.subject):
                self._settle(shown.id, LearningStatus.REJECTED, "the goal has changed")
            elif why := _why_not(shown, self._examples.of(candidate.subject), spec):
                self._settle(shown.id, LearningStatus.REJECTED, why)
            else:
                self._promote(shown.id, active_goal, spec)
                undo = f"To undo it, roll back candidate {shown.id}."
                text = f"The goal {active_goal.id} has learned: {shown.evidence} {undo}"
                self._runtime.journal.announce(Milestone.CANDIDATE_PROMOTED, text, active_goal.id)
            self._examples.forget(candidate.subject)
        ends = (candidate.shown.since + SHADOW for candidate in self._in_shadow())
        return snapshot.now + min(ends, default=math.inf) - snapshot.wall

    def _promote(self, id: str, active_goal: ActiveGoal, spec: PreferenceSpecV1) -> None:
        shown = self.candidates[id].shown
        old = _stored(active_goal, spec.id, shown.effect_id, shown.context)
        self._set(active_goal, spec, shown.effect_id, shown.context, shown.new_value)
        self.candidates[id] = replace(self.candidates[id], shown=replace(shown, old_value=old))
        self._settle(id, LearningStatus.PROMOTED)

    def _set(
        self, active_goal: ActiveGoal, spec: PreferenceSpecV1, effect_id: str, context: str, value: float | None
    ) -> None:
        """A further version of the goal, under the very same mandate. None returns to the level in its text."""
        old = active_goal.activation
        where = (spec.id, effect_id, context)
        preferred = [other for other in old.preferred if (other.preference_id, other.effect_id, other.context) != where]
        if value is not None:
            preferred.append(
                PreferredLevel(spec.id, spec.property, effect_id, context, value, self._during(spec, context))
            )
        written = replace(old.written or old.goal, version=old.goal.version + 1)
        goal = with_preferred(written, preferred)
        self._heart.keep(
            replace(old, goal=goal, preferred=tuple(preferred), written=written if preferred else None),
            active_goal.record,
        )
        levels = ", ".join(preference.describe() for preference in preferred) or "the levels in its text"
        self._runtime.journal.say(
            EntryKind.NOTE, f"Version {goal.version} of {active_goal.id} prefers {levels}.", active_goal.id
        )

    def _during(self, spec: PreferenceSpecV1, context: str) -> ConditionV1:
        if context not in spec.spans:
            return ConditionV1("const", value=True)
        clock = find_reading(self._runtime.world.layout, ["time", "now"])
        assert isinstance(clock, ResolvedReading)
        ends = (ConditionV1("const", value=parse_time_of_day(time_of_day)) for time_of_day in spec.spans[context])
        now = ConditionV1("read", entity_id=clock.key[0], property=clock.key[1], text="time.now")
        return ConditionV1("between", (now, *ends), text=f"{spec.id} {context}")

    def _span_at(self, spec: PreferenceSpecV1, wall: float) -> str:
        local = self._runtime.clock.local(wall)
        second = local.hour * 3600 + local.minute * 60
        for name, ends in spec.spans.items() if self._runtime.world.layout.names.find("time") else ():
            start, end = map(parse_time_of_day, ends)
            if (second - start) % DAY < (end - start) % DAY:
                return name
        return ""

    def _in_shadow(self) -> Iterator[PreferenceCandidate]:
        return (candidate for candidate in self.candidates.values() if candidate.shown.status is LearningStatus.SHADOW)

    def _dismiss(self, active_goal: ActiveGoal, spec: PreferenceSpecV1, why: str) -> None:
        self._examples.forget(subject := _subject(active_goal, spec))
        for candidate in [candidate for candidate in self._in_shadow() if candidate.subject == subject]:
            self._settle(candidate.shown.id, LearningStatus.REJECTED, why)

    def _add(
        self,
        active_goal: ActiveGoal,
        spec: PreferenceSpecV1,
        effect_id: str,
        context: str,
        value: float,
        at: float,
        evidence: str,
    ) -> str:
        id = str(int(next(reversed(self.candidates), "0")) + 1)
        shown = LearningCandidateV1(
            id, active_goal.id, spec.id, effect_id, context, None, value, LearningStatus.SHADOW, at, evidence
        )
        self.candidates[id] = PreferenceCandidate(shown, _subject(active_goal, spec))
        self._runtime.store.put(KIND, id, self.candidates[id])
        for old in list(self.candidates)[:-MAX_CANDIDATES]:
            del self.candidates[old]
            self._runtime.store.put(KIND, old, None)
        return id

    def _settle(self, id: str, status: LearningStatus, reason: str = "") -> LearningCandidateV1:
        shown = replace(self.candidates[id].shown, status=status, reason=reason, since=self._runtime.clock.wall())
        self.candidates[id] = replace(self.candidates[id], shown=shown)
        self._runtime.store.put(KIND, id, self.candidates[id])
        return shown


def _why_not(candidate: LearningCandidateV1, examples: tuple[Example, ...], spec: PreferenceSpecV1) -> str | None:
    """A shadow is judged on what people did during it."""
    during = [example for example in examples if example.at > candidate.since]
    context = f"{candidate.effect_id} {candidate.context}"
    agreeing = [
        example for example in fitting(during, candidate.new_value, spec.tolerance) if example.context == context
    ]
    if not any(example.at > candidate.since + SHADOW / 2 for example in agreeing):
        return "the habit stopped"
    still = habit_in(examples, spec.tolerance, spec.step)
    return None if still and len(agreeing) >= LEAST_SHARE * len(during) else "people did otherwise during its shadow"


def _written_effect(active_goal: ActiveGoal, effect_id: str) -> DesiredEffectV1 | None:
    written = active_goal.activation.written or active_goal.activation.goal
    return next((effect for effect in (written.effect, written.otherwise) if effect and effect.id == effect_id), None)


def _stored(active_goal: ActiveGoal, preference_id: str, effect_id: str, context: str) -> float | None:
    where = preference_id, effect_id, context
    stored = (
        preferred
        for preferred in active_goal.activation.preferred
        if (preferred.preference_id, preferred.effect_id, preferred.context) == where
    )
    return next((preferred.value for preferred in stored), None)


def _subject(active_goal: ActiveGoal, spec: PreferenceSpecV1) -> str:
    return f"{active_goal.id} {spec.id} {artifact_sha256(active_goal.activation.source)[:12]}"
