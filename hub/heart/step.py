"""One look at one goal. Its record and the situation go in, and a decision comes out; nothing else is touched.

| The goal | Status |
|---|---|
| has a mandate that ended, or was stopped by `until` and has no guard to start it again | `abandoned` |
| was achieved, and has no guard to start it again | `completed` |
| is paused, outside its guard, or kept from acting by a person, a goal, a limit or an approval | `waiting` |
| rests on something unknown | `uncertain`; only its `fallback` is pursued |
| is met | `monitoring` |
| is unmet, with a command or a measurement under way | `active` |
| is unmet, with nothing left to try | `degraded` |
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from engine_sdk import (
    AVAILABLE,
    PLAN,
    AutonomyModeV1,
    ConditionV1,
    DesiredEffectV1,
    EvidenceGrade,
    GoalModeV2,
    ReadingKey,
)
from hub.authority.admission import Admission
from hub.goals.compiler import movable_ids
from hub.goals.evaluation import Evaluation, all_of
from hub.heart.gates import Order, Ruling, Wish, rule
from hub.heart.guard import Guard, advance
from hub.heart.outlook import foreseen, outlook_of
from hub.heart.record import GoalRecord, Standing, Status
from hub.heart.situation import Situation
from hub.heart.wishes import Plan, forced_stops, plan
from hub.words import listing

_PRECEDENCE = (Status.ACTIVE, Status.DEGRADED, Status.WAITING, Status.UNCERTAIN)
_WHY_UNKNOWN = {
    EvidenceGrade.STALE: "has gone silent",
    EvidenceGrade.CONFLICTING: "is reported in two ways",
    EvidenceGrade.INFERRED: "is only inferred",
}


@dataclass(slots=True)
class Decision:
    record: GoalRecord
    standing: Standing
    effect: DesiredEffectV1 | None = None
    """The one in force."""
    met: bool | None = None
    rose: bool = False
    orders: list[Order] = field(default_factory=list)
    shadows: list[Admission] = field(default_factory=list)
    confirmed: set[str] = field(default_factory=set)
    """Entities for which an intent that is being recorded still holds."""
    missing: frozenset[str] = frozenset()
    """Entities that it needs and that give no evidence."""
    overran: Wish | None = None
    """A wish to run something that has just run for as long as it may."""
    again_at: float = math.inf


def step(record: GoalRecord, situation: Situation) -> Decision:
    if not situation.activation.goal.planned:
        return _Step(record, situation).decide()
    outlook = outlook_of(record, situation)
    decision = _Step(record, foreseen(situation, outlook)).decide()
    decision.record.plan_memory, decision.missing = outlook.memory, decision.missing - {PLAN}
    if outlook.look_again_at is not None:
        decision.again_at = min(decision.again_at, max(outlook.look_again_at, situation.snapshot.now + 0.1))
    standing = decision.standing
    if outlook.remark and not (situation.activation.paused or standing.status.final):
        troubled = outlook.stuck and standing.status is not Status.ACTIVE
        decision.met = False if troubled else decision.met
        status = Status.DEGRADED if troubled else standing.status
        reason = outlook.remark if troubled else f"{outlook.remark}; {standing.reason}"
        decision.standing = Standing(status, reason, None if troubled else standing.until)
    return decision


class _Step:
    def __init__(self, record: GoalRecord, situation: Situation) -> None:
        self.before, self.record, self.situation = record, record.copy(), situation
        self.goal, self.snapshot, self.now = situation.activation.goal, situation.snapshot, situation.snapshot.now
        self.evaluation = Evaluation(self.snapshot, record.timers)
        self.decision = Decision(self.record, Standing(Status.WAITING, ""))

    def decide(self) -> Decision:
        goal, record, decision, situation = self.goal, self.record, self.decision, self.situation
        ends = situation.activation.mandate.valid_until
        if ends is not None and situation.clock_trusted:
            if self.snapshot.wall >= ends:
                record.claims, record.approvals = (), {}
                return Decision(record, Standing(Status.ABANDONED, "its mandate has expired"))
            self._look_again(self.now + ends - self.snapshot.wall)
        unheard = [key for key in situation.inputs if self._is_missing(key)]
        if unheard and self.now < situation.settling_until and not (goal.when and self.evaluation.truth(goal.when)):
            return self._settling()
        known = self._advance()
        decision.standing = self._act(known)
        if situation.mode is AutonomyModeV1.OBSERVE:
            record.memory, record.regulating = self.before.memory, self.before.regulating  # nothing was really tried
        if not situation.activation.paused and not decision.standing.status.final:
            away = (id for id in movable_ids(goal) if not self.snapshot.value(id, AVAILABLE))
            decision.missing |= {*away, *(id for id, _ in unheard)}
        record.timers = self.evaluation.timers
        self._look_again(self.evaluation.changes_at)
        return decision

    def _advance(self) -> bool:
        """Move the guard, the timers and the holds on, and say whether the guard is known."""
        goal, record = self.goal, self.record
        guard = advance(record.run, goal, self.evaluation, self.situation.momentary)
        if record.run.achieved and goal.when is None:
            guard = Guard(record.run)  # it is over, whatever `until` says now
        for effect in goal.effects():
            self.evaluation.truth(effect.condition)  # its timers run whether or not it is in force
        # The first look at a goal without a guard is no change of one.
        changed = goal.when is not None and guard.run.since != record.run.since
        self.decision.rose = changed and guard.run.on
        record.run = guard.run
        if record.holds:
            holding = {id: since for id, since in record.holds.items() if self.now < since + goal.yield_for}
            record.holds = {} if changed else holding
            self._look_again(*(since + goal.yield_for for since in record.holds.values()))
        if changed:
            record.approvals = {}
        self._look_again(guard.changes_at)
        return guard.known

    def _act(self, known: bool) -> Standing:
        goal, record, decision = self.goal, self.record, self.decision
        effect = decision.effect = self._in_force() if known else None
        unknown = self._lacking(effect) if known else self._unknown_in(goal.when, goal.start_if, goal.until)
        if effect and not unknown:
            decision.met = all_of([self.evaluation.truth(each) for each in (effect.condition, goal.within)])
        if decision.met and effect is goal.effect and goal.mode is GoalModeV2.ACHIEVE:
            record.run, effect = replace(record.run, achieved=True), None
            if self.situation.momentary:
                self._look_again(self.now)  # so that the guard can fall
        if self.situation.activation.paused or self.situation.mode is AutonomyModeV1.PAUSED:
            record.approvals = {}
            record.claims = () if self.situation.activation.paused else record.claims
            return Standing(Status.WAITING, "it is paused" if self.situation.activation.paused else "the hub is paused")
        if unknown or not known:
            return self._without_evidence(unknown)
        planned = plan(self.situation, record, self.evaluation, effect) if effect and effect.entity_ids else Plan()
        if effect and planned.regulates and effect.id not in record.regulating:
            record.regulating = (*record.regulating, effect.id)
        record.claims = tuple(wish.claim for wish in planned.wishes)
        standings = self._pursue(planned, self._winding_down(effect, planned))
        return self._judge(effect, planned, standings) if effect else self._idle(standings)

    def _in_force(self) -> DesiredEffectV1 | None:
        run = self.record.run
        if not run.on or run.stopped:
            return self.goal.otherwise
        return None if run.achieved else self.goal.effect

    def _lacking(self, effect: DesiredEffectV1 | None) -> list[ReadingKey]:
        """The unknown readings that stop the goal. What it can set is not among them: it may set that blind."""
        if effect is None:
            return []
        unknown = self._unknown_in(self.goal.within)
        if not self.evaluation.truth(effect.condition):
            reads = self.evaluation.unknown_reads(effect.condition)
            unknown += (key for key in reads if not self._is_settable(key))
        return unknown

    def _without_evidence(self, unknown: list[ReadingKey]) -> Standing:
        """Its claims stand meanwhile: a lower goal gains nothing from a higher one's ignorance."""
        fallback, record = self.goal.fallback, self.record
        if self.now < self.situation.settling_until:
            return self._settling().standing
        planned = (
            plan(self.situation, record, self.evaluation, fallback) if fallback and fallback.entity_ids else Plan()
        )
        kept = (claim for claim in record.claims if all(claim.entity_id != each.entity.id for each in planned.wishes))
        record.claims = (*kept, *(wish.claim for wish in planned.wishes))
        self._pursue(planned, [])
        if not any(map(self._is_missing, self.situation.inputs)):
            self.decision.missing = frozenset(id for id, _ in unknown)
        why = listing([self._why_unknown(key) for key in dict.fromkeys(unknown)]) or "its guard cannot be worked out"
        return Standing(Status.UNCERTAIN, f"{why}; it falls back on {fallback.condition.text}" if fallback else why)

    def _settling(self) -> Decision:
        self._look_again(self.situation.settling_until)
        self.decision.standing = Standing(Status.UNCERTAIN, "waiting for the first readings")
        return self.decision

    def _winding_down(self, effect: DesiredEffectV1 | None, planned: Plan) -> list[Wish]:
        """Stops for what a specialist left running for an effect that is no longer in force."""
        record = self.record
        stops: list[Wish] = []
        for past in (each for each in self.goal.effects() if each.id in record.regulating and each is not effect):
            ending = plan(self.situation, record, self.evaluation, past, succeeded_by=planned)
            others = {*(wish.entity.id for wish in planned.wishes), *ending.obstacles}
            left = [wish for wish in ending.wishes if not self.situation.is_so(wish.entity.id, wish.move.parameters)]
            stops += (wish for wish in left if wish.entity.id not in others)
            away = any(each.status is Status.UNCERTAIN for each in ending.obstacles.values())
            if not away and all(wish.entity.id in others for wish in left):
                record.regulating = tuple(id for id in record.regulating if id != past.id)
        return stops

    def _pursue(self, planned: Plan, stops: list[Wish]) -> list[Standing]:
        situation, record, decision = self.situation, self.record, self.decision
        effects = self.goal.effects()
        forced, limit_at = forced_stops(situation, effects[0]) if effects else ([], math.inf)
        self._look_again(planned.again_at, limit_at)
        stopped = {wish.entity.id for wish in forced}
        wishes = [*forced, *(wish for wish in (*planned.wishes, *stops) if wish.entity.id not in stopped)]
        rulings = [rule(situation, record, wish, number) for number, wish in enumerate(wishes, 1)]
        for wish, ruling in zip(wishes, rulings, strict=True):
            self._take(wish, ruling)
        if record.approvals:
            asked = {wish.entity.id: wish.move for wish, each in zip(wishes, rulings, strict=True) if each.standing}
            record.approvals = {id: a for id, a in record.approvals.items() if id in asked and a.is_about(asked[id])}
        for wish in planned.wishes:
            track = situation.tracks.get(wish.entity.id)
            spent = track and track.duty.overran and not track.duty.running
            if spent and wish.move.needed and wish.capability.runs(wish.move.parameters):
                decision.overran = wish
        return [ruling.standing for ruling in rulings if ruling.standing]

    def _take(self, wish: Wish, ruling: Ruling) -> None:
        decision, track = self.decision, self.situation.tracks.get(wish.entity.id)
        self._look_again(ruling.again_at)
        if ruling.order:
            decision.orders.append(ruling.order)
        if ruling.shadow:
            decision.shadows.append(ruling.shadow)
        if ruling.confirms:
            decision.confirmed.add(wish.entity.id)
        effort = track and track.efforts.get(wish.claim.domain)
        if decision.met and effort and effort.unconfirmed and effort.attempt.prepared_at >= self.record.reset_at:
            self.record.reset_at = self.now

    def _judge(self, effect: DesiredEffectV1, planned: Plan, standings: list[Standing]) -> Standing:
        text, within = effect.condition.text, self.goal.within
        if self.decision.met:
            notes = [*(each for each in standings if each.until), *planned.obstacles.values(), *self._left_out()]
            if not notes:
                return Standing(Status.MONITORING, f"{text} holds")
            return Standing(Status.MONITORING, f"{text} holds; {notes[0].reason}", notes[0].until)
        remark = planned.remark
        if not standings:
            # A brain that is short of an entity has no better reason than that.
            busy = (
                remark is not None
                and remark.status is Status.ACTIVE
                and len(planned.obstacles) < len(effect.entity_ids)
            )
            standings = [] if busy else list(planned.obstacles.values())
            standings = standings or ([remark] if remark else [])
        if standings:
            return _foremost(standings)
        if self.decision.met is None:
            return Standing(Status.UNCERTAIN, f"nothing shows whether {text} holds")
        broken = within.text if within and not self.evaluation.truth(within) else text
        if planned.wishes and self.evaluation.changes_at < math.inf:
            return Standing(Status.WAITING, f"{broken} does not hold yet", self.evaluation.changes_at)
        return Standing(Status.DEGRADED, f"{broken} does not hold")

    def _idle(self, standings: list[Standing]) -> Standing:
        goal, run = self.goal, self.record.run
        if standings:
            return _foremost(standings)
        done = f"{goal.until.text} came true" if run.stopped and goal.until else "it was achieved"
        if goal.when is None:
            return Standing(Status.ABANDONED if run.stopped else Status.COMPLETED, done)
        if run.stopped or run.achieved:
            return Standing(Status.WAITING, f"{done}; it runs again when {goal.when.text} next turns true")
        if run.on:
            return Standing(Status.MONITORING, f"{goal.when.text} has fired")
        awaited = goal.start_if if goal.start_if and self.evaluation.truth(goal.when) else goal.when
        return Standing(Status.WAITING, f"waiting for {awaited.text}")

    def _left_out(self) -> list[Standing]:
        names = [self.situation.reading_name(key) for key in self.situation.inputs if self._is_missing(key)]
        return [Standing(Status.UNCERTAIN, f"it goes without {listing(names)}")] if names else []

    def _unknown_in(self, *conditions: ConditionV1 | None) -> list[ReadingKey]:
        unknown = (each for each in conditions if each and self.evaluation.truth(each) is None)
        # A group with no member in reach is unknown although no reading in it is looked at.
        return [key for each in unknown for key in [*self.evaluation.unknown_reads(each)] or each.reads()]

    def _why_unknown(self, key: ReadingKey) -> str:
        if self.snapshot.value(key[0], AVAILABLE) is False:
            return f"{self.situation.name(key[0])} is unreachable"
        why = _WHY_UNKNOWN.get(self.snapshot.observations[key].grade, "is unknown")
        return f"{self.situation.reading_name(key)} {why}"

    def _is_missing(self, key: ReadingKey) -> bool:
        value = self.snapshot.value(*key)
        return not value if key[1] == AVAILABLE else value is None and not self._is_settable(key)

    def _is_settable(self, key: ReadingKey) -> bool:
        if key[0] not in movable_ids(self.goal):
            return False
        entity = self.snapshot.entities.get(key[0])
        return entity is None or self.situation.registry.setter(entity, key[1]) is not None

    def _look_again(self, *instants: float) -> None:
        self.decision.again_at = min((self.decision.again_at, *instants))


def _foremost(standings: Iterable[Standing]) -> Standing:
    return min(standings, key=lambda standing: _PRECEDENCE.index(standing.status))
