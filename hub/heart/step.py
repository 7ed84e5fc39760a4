"""One look at one goal, in two pure halves: which commands it wants, and, given their verdicts, how it stands.

| The goal | Status |
|---|---|
| has a mandate that ended, or was stopped by `until` and has no guard to start it again | `abandoned` |
| was achieved, and has no guard to start it again | `completed` |
| is paused, outside its guard, or kept from acting by a person, a goal, a limit or an approval | `waiting` |
| rests on something unknown | `uncertain`; only its `fallback` is pursued, and its runs end |
| is met | `monitoring` |
| is unmet, with a command or a measurement under way | `active` |
| is unmet, with nothing left to try | `degraded` |
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from engine_sdk import (
    AVAILABLE,
    PLAN,
    AutonomyModeV1,
    DesiredEffectV1,
    GoalModeV2,
    ReadingKey,
)
from hub.commands.already_so import is_so
from hub.commands.command import Command, Verdict
from hub.commands.machine import Phase
from hub.goals.compiler import movable_ids
from hub.goals.evaluation import Evaluation, all_of
from hub.heart.approving import follow_approvals
from hub.heart.evidence import lacking, missing_inputs, unknown_in, why_unknown
from hub.heart.guard import GuardResult, advance
from hub.heart.outlook import foreseen, outlook_of
from hub.heart.planning import CommandPlanner, EffectPlan, WantedCommand
from hub.heart.record import GoalRecord
from hub.heart.restoring import save, still_to_restore
from hub.heart.silence import NO_SILENCE, is_past_owners_limit, silence_in
from hub.heart.situation import GoalSituation
from hub.heart.status import GoalStatus, Status
from hub.heart.status_choice import when_idle, when_met, when_not_met
from hub.reasons import Reason
from hub.words import listing

RUNS_WITHOUT_EVIDENCE = 120.0
_RESTORED_AFTER = 3.0  # a restored device is forgotten once its command has been judged

_SETTLING = GoalStatus(Status.UNCERTAIN, Reason.STARTING, "waiting for the first readings")


class LettingGo(NamedTuple):
    """The goal's runs on these entities are to end."""

    entity_ids: Sequence[str]
    why: str
    announce: bool = False


@dataclass(slots=True)
class Decision:
    """What a step concludes: the goal's new record and status, and what the Heart must do about them."""

    record: GoalRecord
    status: GoalStatus = _SETTLING
    effect: DesiredEffectV1 | None = None
    """The one in force."""
    met: bool | None = None
    fired: bool = False
    """Its guard has risen, or is true and was never announced."""
    obstacles: list[GoalStatus] = field(default_factory=list)
    """How each entity stands that is not as the goal wants it."""
    lets_go: LettingGo | None = None
    missing: frozenset[str] = frozenset()
    """Entities that it needs and that give no evidence."""
    overran: str | None = None
    """An entity that it wants to run, and that has just run for as long as it may."""
    pulsed: bool = False
    """It saw a change, which is an event: it must look once more to see that pass."""
    again_at: float = math.inf


class GoalStep:
    """One look at one goal. It works on a copy of the goal's record, and changes nothing outside itself.

    Call `commands`, submit each one, and give the verdicts to `conclude`.
    """

    def __init__(self, record: GoalRecord, situation: GoalSituation) -> None:
        self._outlook = outlook_of(record, situation) if situation.activation.goal.planned else None
        self.situation = situation = foreseen(situation, self._outlook) if self._outlook else situation
        self._before = record
        self.record = record.copy()
        self.goal = situation.activation.goal
        self.snapshot = situation.snapshot
        self.now = situation.snapshot.now
        self._evaluation = Evaluation(self.snapshot, record.timers)
        self._planner = CommandPlanner(situation, self.record, self._evaluation)
        self._decision = Decision(self.record)
        self._plan = EffectPlan()
        self._wanted: list[WantedCommand] = []
        self._unheard: list[ReadingKey] = []
        self._fixed_status: GoalStatus | None = None
        """Set when the status is already known, whatever the verdicts will be."""

    def commands(self) -> list[Command]:
        goal = self.goal
        record = self.record
        situation = self.situation
        if self._has_expired():
            record.claims = ()
            record.approvals = {}
            self._decision.lets_go = LettingGo(movable_ids(goal), f"the permission of {goal.id} has expired")
            self._fixed_status = GoalStatus(Status.ABANDONED, Reason.EXPIRED, "its mandate has expired")
            return []
        unheard = self._unheard = missing_inputs(situation)
        if unheard and self.now < situation.settling_until and not self._guard_is_certain():
            self._wait_for_first_readings()
            return []
        self._choose(known=self._advance())
        unheard = [key for key in unheard if key not in situation.traits.optional] if unheard else unheard
        away = [id for id in movable_ids(goal) if not self.snapshot.value(id, AVAILABLE)]
        if (away or unheard) and not situation.activation.paused:
            self._decision.missing |= {*away, *(id for id, _ in unheard)}
        record.timers = self._evaluation.timers
        self._look_again(self._plan.again_at)
        return [wanted.command for wanted in self._wanted]

    def conclude(self, verdicts: Sequence[Verdict]) -> Decision:
        decision = self._decision
        record = self.record
        situation = self.situation
        asks = record.approvals or any(verdict.code is Reason.NEEDS_APPROVAL for verdict in verdicts)
        if asks and self._fixed_status is not _SETTLING:
            commands = [wanted.command for wanted in self._wanted]
            record.approvals, verdicts = follow_approvals(record.approvals, commands, verdicts, situation)
        for wanted, verdict in zip(self._wanted, verdicts, strict=True):
            self._note_verdict(wanted, verdict)
        if decision.met is False and self._is_near_enough(verdicts):
            decision.met = True
        if decision.met and decision.effect and self._note_achievement():
            record.claims = ()
        if record.saved and decision.effect is self.goal.otherwise:
            self._forget_restored(verdicts)
        decision.status = self._fixed_status or self._choose_status()
        if situation.mandate_fault and decision.status.status in (Status.WAITING, Status.MONITORING):
            decision.status = GoalStatus(Status.DEGRADED, Reason.MANDATE_VOID, situation.mandate_fault)
        if situation.mode is AutonomyModeV1.OBSERVE:
            # Nothing was sent, so the specialists must not learn from this step.
            record.memory = self._before.memory
            record.regulating = self._before.regulating
        if decision.status.status.final:
            decision.missing = frozenset()
        self._look_again(self._evaluation.changes_at)
        decision.pulsed = self._evaluation.pulsed
        self._add_outlook()
        return decision

    # The first half: which commands the goal wants.

    def _has_expired(self) -> bool:
        ends = self.situation.activation.mandate.valid_until
        if ends is None or not self.situation.clock_trusted:
            return False
        if self.snapshot.wall < ends:
            self._look_again(self.now + ends - self.snapshot.wall)
        return self.snapshot.wall >= ends

    def _guard_is_certain(self) -> bool:
        """Return whether the guard is known to be true, and does not merely lack a reading."""
        when = self.goal.when
        return when is not None and not self.situation.traits.optional and bool(self._evaluation.truth(when))

    def _wait_for_first_readings(self) -> None:
        self._look_again(self.situation.settling_until)
        self._fixed_status = _SETTLING
        self._pause_if_paused(None)

    def _advance(self) -> bool:
        """Move the guard and the timers on, and say whether the guard is known."""
        goal = self.goal
        record = self.record
        paused = self.situation.activation.paused
        traits = self.situation.traits
        guard = advance(record.guard, goal, self._evaluation, traits.momentary, paused)
        if traits.frozen and guard.state.on and guard.state.since != record.guard.since:
            self._freeze_anew()
            guard = advance(record.guard, goal, self._evaluation, traits.momentary, paused)
        if record.guard.achieved and goal.when is None:
            guard = GuardResult(record.guard)  # it is over, whatever `until` says now
        for effect in () if traits.plain_effects else goal.effects():
            self._evaluation.truth(effect.condition)  # its timers run whether or not it is in force
        # The first look at a goal without a guard is no change of one.
        changed = goal.when is not None and guard.state.since != record.guard.since
        owed = record.alert_owed and goal.when is not None and bool(self._evaluation.truth(goal.when))
        self._decision.fired = guard.state.on and (changed or owed)
        record.guard = guard.state
        record.alert_owed = paused or (record.alert_owed and self._evaluation.truth(goal.when) is None)
        if changed:
            # Older holds end. Count from when the goal was woken, so that a move by hand in that moment still holds.
            record.holds_from = max(record.holds_from, self.situation.woken_at)
            record.approvals = {}
            record.ramps = {}
        if traits.restores and guard.known and not paused:
            self._save_or_restore()
        self._look_again(guard.changes_at)
        return guard.known

    def _freeze_anew(self) -> None:
        """Have each `was` take its value as it is now."""
        timers = {key: timer for key, timer in self.record.timers.items() if key not in self.situation.traits.frozen}
        self._evaluation = Evaluation(self.snapshot, timers)
        self._planner = CommandPlanner(self.situation, self.record, self._evaluation)

    def _save_or_restore(self) -> None:
        record = self.record
        if record.guard.on and not record.guard.stopped:
            record.saved = save(record.saved, self.situation)
        else:
            record.saved = still_to_restore(record.saved, record.claims, self.situation)

    def _choose(self, known: bool) -> None:
        goal = self.goal
        record = self.record
        decision = self._decision
        effect = decision.effect = self._in_force() if known else None
        unknown = (
            lacking(self.situation, self._evaluation, effect)
            if known
            else unknown_in(self._evaluation, goal.when, goal.start_if, goal.until)
        )
        unknown_limit = unknown_in(self._evaluation, goal.within) if effect and goal.within else []
        silence = silence_in(self.situation, effect) if effect and not unknown else NO_SILENCE
        self._look_again(silence.begins_at)
        if effect and not (unknown or unknown_limit or silence.readings):
            truth = self._evaluation.truth
            decision.met = all_of((truth(effect.condition), truth(goal.within)))
        if self.situation.traits.restores and effect and effect is goal.otherwise:
            decision.met = False
            unknown_limit = []
        # A press puts its devices on hold even if they are as it wants them.
        if decision.met and not (self.situation.traits.pressed and decision.fired) and self._note_achievement():
            effect = None
        if self._pause_if_paused(effect, known=known):
            return
        if silence.readings:
            decision.missing = silence.sensor_ids
            why = listing(
                [f"{self.situation.reading_name(key)} has been silent for two hours" for key in silence.readings]
            )
            self._without_evidence(Reason.SENSOR_SILENT, why, at_once=True)
        elif unknown or unknown_limit or not known:
            self._lack_evidence([*unknown, *unknown_limit], None if unknown else effect)
        else:
            record.unknown_since = None
            self._pursue(effect)

    def _in_force(self) -> DesiredEffectV1 | None:
        goal = self.goal
        guard = self.record.guard
        situation = self.situation
        if not guard.on or guard.stopped:
            return None if situation.traits.restores and not self.record.saved else goal.otherwise
        if (
            situation.house_paused
            and goal.otherwise
            and not self._goes_on(goal.effect)
            and self._goes_on(goal.otherwise)
        ):
            # The main effect is paused, but `otherwise` is a safeguard, such as a frost limit, and must still hold.
            return goal.otherwise if self._evaluation.truth(goal.otherwise.condition) is False else goal.effect
        return None if guard.achieved else goal.effect

    def _goes_on(self, effect: DesiredEffectV1 | None) -> bool:
        """Return whether the effect is pursued while everyday goals are paused."""
        protection = self.situation.protection
        return (
            protection.protective
            or self.situation.traits.pressed
            or (effect is not None and effect.id in protection.safeguards)
        )

    def _note_achievement(self) -> bool:
        if self._decision.effect is not self.goal.effect or self.goal.mode is not GoalModeV2.ACHIEVE:
            return False
        self.record.guard = replace(self.record.guard, achieved=True)
        self._decision.effect = None
        if self.situation.traits.momentary:
            self._look_again(self.now)  # so that the guard can fall
        return True

    def _pause_if_paused(self, effect: DesiredEffectV1 | None, *, known: bool = False) -> bool:
        goal = self.goal
        record = self.record
        situation = self.situation
        goes_on = self._goes_on(effect) or (not known and situation.protection.protects) or not movable_ids(goal)
        if situation.activation.paused:
            code = Reason.GOAL_PAUSED
            reason = "it is paused"
            why = f"{goal.id} was paused"
        elif situation.mode is AutonomyModeV1.PAUSED:
            code = Reason.HUB_STOPPED
            reason = "the hub is paused"
            why = "the hub was paused"
        elif situation.house_paused and not goes_on:
            code = Reason.HOUSE_PAUSED
            reason = "everyday goals are paused"
            why = "everyday goals were paused"
        else:
            return False
        record.approvals = {id: approval for id, approval in record.approvals.items() if approval.answer == "rejected"}
        # While the whole hub is paused, keep the claims that want a device at rest. If the goal lacks evidence
        # afterwards, they still keep lower goals from starting that device.
        record.claims = tuple(claim for claim in record.claims if claim.rests and code is Reason.HUB_STOPPED)
        record.unknown_since = None
        self._decision.lets_go = LettingGo(movable_ids(goal), why)
        self._fixed_status = GoalStatus(Status.WAITING, code, reason)
        return True

    def _pursue(self, effect: DesiredEffectV1 | None) -> None:
        goal = self.goal
        record = self.record
        plan = self._plan = self._planner.plan(effect) if effect and effect.entity_ids else EffectPlan()
        if effect and plan.regulates and effect.id not in record.regulating:
            record.regulating = (*record.regulating, effect.id)
        record.claims = tuple(wanted.terms.claim for wanted in plan.wanted)
        self._wanted = [*plan.wanted, *self._winding_down(effect, plan)] if record.regulating else plan.wanted
        if record.guard.stopped and goal.until and goal.when is None:
            self._decision.lets_go = LettingGo(movable_ids(goal), f"{goal.until.text} came true")
        elif goal.when and effect is not goal.effect and (left_running := self._not_to_be_left(effect)):
            self._decision.lets_go = LettingGo(left_running, f"{goal.when.text} is no longer so")

    def _not_to_be_left(self, effect: DesiredEffectV1 | None) -> list[str]:
        """The goal's sirens and unanswered starts, of which the effect now in force says nothing."""
        situation = self.situation
        goal = self.goal
        return [
            id
            for id in (goal.effect.entity_ids if goal.effect else ())
            if (device := situation.devices.get(id)) and device.run and not (effect and id in effect.entity_ids)
            if (entity := self.snapshot.entities.get(id))
            if situation.handling(entity).never_left_running or device.duty.unanswered_start_at is not None
        ]

    def _lack_evidence(self, unknown: list[ReadingKey], effect: DesiredEffectV1 | None) -> None:
        """Handle unknown readings. `effect` is given if only its constraint is unknown, which never blocks a stop."""
        if self.now < self.situation.settling_until:
            self._wait_for_first_readings()
            return
        if not self._unheard:
            self._decision.missing = frozenset(id for id, _ in unknown)
        why = (
            listing([why_unknown(self.situation, key) for key in dict.fromkeys(unknown)])
            or "its guard cannot be worked out"
        )
        stops = self._stops_for(effect) if effect and effect.entity_ids else []
        self._without_evidence(Reason.NO_EVIDENCE, why, at_once=is_past_owners_limit(self.situation), stops=stops)

    def _stops_for(self, effect: DesiredEffectV1) -> list[WantedCommand]:
        memory = self.record.memory
        plan = self._planner.plan(effect, constrained=False)
        self.record.memory = memory  # the rest of that plan is not carried out
        return [wanted for wanted in (*plan.wanted, *self._winding_down(effect, plan)) if wanted.terms.claim.rests]

    def _without_evidence(self, code: Reason, why: str, *, at_once: bool, stops: Sequence[WantedCommand] = ()) -> None:
        """Pursue the fallback, and in time end the goal's runs. Its claims stay, so no lower goal takes over."""
        fallback = self.goal.fallback
        record = self.record
        situation = self.situation
        self._plan = self._planner.plan(fallback) if fallback and fallback.entity_ids else EffectPlan()
        covered = {wanted.command.entity_id for wanted in self._plan.wanted}
        self._wanted = [*self._plan.wanted, *(wanted for wanted in stops if wanted.command.entity_id not in covered)]
        covered |= {wanted.command.entity_id for wanted in stops}
        record.unknown_since = self.now if record.unknown_since is None else record.unknown_since
        ending: list[str] = []
        if at_once or self.now >= record.unknown_since + RUNS_WITHOUT_EVIDENCE:
            runs = ((id, device.run) for id in movable_ids(self.goal) if (device := situation.devices.get(id)))
            ending = [id for id, run in runs if run and run.actor == situation.actor and id not in covered]
            self._decision.lets_go = LettingGo(ending, why, announce=True)
        else:
            self._look_again(record.unknown_since + RUNS_WITHOUT_EVIDENCE)
        remaining = (claim for claim in record.claims if claim.entity_id not in (*covered, *ending))
        record.claims = (
            *(claim._replace(firm=False) for claim in remaining),
            *(wanted.terms.claim for wanted in self._wanted),
        )
        reason = f"{why}; it falls back on {fallback.condition.text}" if fallback else why
        self._fixed_status = GoalStatus(Status.UNCERTAIN, code, reason, detail=fallback.id if fallback else "")

    def _winding_down(self, effect: DesiredEffectV1 | None, plan: EffectPlan) -> list[WantedCommand]:
        """Stops for what a specialist left running for an effect that is no longer in force."""
        record = self.record
        stops: list[WantedCommand] = []
        for past in (other for other in self.goal.effects() if other.id in record.regulating and other is not effect):
            ending = self._planner.plan(past, succeeded_by=plan)
            others = {*(wanted.command.entity_id for wanted in plan.wanted), *ending.obstacles}
            left = [
                wanted
                for wanted in ending.wanted
                if not is_so(self.snapshot, wanted.command.entity_id, wanted.command.parameters)
            ]
            stops += (wanted for wanted in left if wanted.command.entity_id not in others)
            away = any(obstacle.code is Reason.UNREACHABLE for obstacle in ending.obstacles.values())
            if not away and all(wanted.command.entity_id in others for wanted in left):
                record.regulating = tuple(id for id in record.regulating if id != past.id)
        return stops

    # The second half: how the goal stands, given the verdicts.

    def _note_verdict(self, wanted: WantedCommand, verdict: Verdict) -> None:
        decision = self._decision
        id = wanted.command.entity_id
        claim = wanted.terms.claim
        if not verdict.needless:
            self._look_again(verdict.again_at)
            decision.obstacles.append(GoalStatus.of(verdict, id))
        if (device := self.situation.devices.get(id)) is None:
            return
        if device.duty.overran and not device.duty.running and claim.needed and not claim.rests:
            decision.overran = id
        # What was sent once has had its effect after all, so it may be sent again when it is next needed.
        last = device.command(claim.domain) if decision.met else None
        if (
            last
            and last.phase is Phase.UNCONFIRMED
            and last.retry_at == math.inf
            and last.sent_at >= self.record.reset_at
        ):
            self.record.reset_at = self.now

    def _forget_restored(self, verdicts: Sequence[Verdict]) -> None:
        """Forget the saved state of each device that has been put back. The goal does not keep it that way."""
        pairs = zip(self._wanted, verdicts, strict=True)
        near = {wanted.command.entity_id for wanted, verdict in pairs if verdict.code is Reason.NEAR_ENOUGH}
        self.record.saved = {id: saved_state for id, saved_state in self.record.saved.items() if id not in near}
        if all(verdict.needless for verdict in verdicts):
            self._decision.effect = None
            self._decision.met = None
            self._look_again(self.now + _RESTORED_AFTER if self._wanted else math.inf)

    def _is_near_enough(self, verdicts: Sequence[Verdict]) -> bool:
        """Whether only a device's rounding or overshoot keeps the condition from holding."""
        plan = self._plan
        if self._decision.obstacles or plan.remark or plan.obstacles or plan.regulates:
            return False
        near = any(verdict.code is Reason.NEAR_ENOUGH for verdict in verdicts)
        return near and bool(self._evaluation.truth(self.goal.within))

    def _choose_status(self) -> GoalStatus:
        decision = self._decision
        effect = decision.effect
        obstacles = decision.obstacles
        if effect is None:
            return when_idle(self.goal, self.record.guard, self._evaluation, obstacles)
        if decision.met:
            optional = self.situation.traits.optional
            unheard_names = [self.situation.reading_name(key) for key in self._unheard if key not in optional]
            choice = when_met(effect, self._evaluation, self._plan, obstacles, unheard_names)
        else:
            is_known = decision.met is not None
            choice = when_not_met(self.goal, effect, self._evaluation, self._plan, obstacles, is_known=is_known)
        decision.obstacles = choice.obstacles
        return choice.status

    def _add_outlook(self) -> None:
        outlook = self._outlook
        decision = self._decision
        if outlook is None:
            return
        self.record.plan_memory = outlook.memory
        decision.missing = decision.missing - {PLAN}
        if outlook.look_again_at is not None:
            self._look_again(max(outlook.look_again_at, self.now + 0.1))
        status = decision.status
        if not outlook.remark or self.situation.activation.paused or status.status.final:
            return
        if outlook.stuck and status.status is not Status.ACTIVE:
            decision.met = False
            decision.status = GoalStatus(Status.DEGRADED, Reason.STUCK, outlook.remark, remark=outlook.remark)
        else:
            decision.status = status._replace(reason=f"{outlook.remark}; {status.reason}", remark=outlook.remark)

    def _look_again(self, instant: float) -> None:
        if instant < self._decision.again_at:
            self._decision.again_at = instant
