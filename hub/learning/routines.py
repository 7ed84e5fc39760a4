"""The routines: makes candidates of habits, watches each one, and gives the live ones a goal and a mandate."""

import logging
import math
from collections.abc import Iterable, Mapping
from dataclasses import replace

from engine_sdk import (
    AutonomyEnrollmentV2,
    AutonomyModeV1,
    BehaviorSignalV1,
    ContractError,
    Milestone,
    ReadingKey,
    RiskClass,
    RoutineCandidateV1,
    RoutineStatus,
    RoutineTemplateSpecV1,
    Value,
    WorldSnapshotV2,
)
from hub.authority.enrollment import mandate_of
from hub.autonomy.strategies import Strategies
from hub.commands.attribution import Mover
from hub.commands.service import CommandService
from hub.goals.compiler import needed_for
from hub.goals.evaluation import Evaluation
from hub.heart.heart import Heart
from hub.heart.record import GoalRecord
from hub.learning.evidence import Example, fitting, habit_in
from hub.learning.examples import Examples
from hub.learning.offers import offer_of, readings_in, trigger_of, worded
from hub.learning.routine import JUDGE_A_PERSON_AFTER, Routine, RoutineInput, RoutineVerdict, Stage, in_shadow, live
from hub.plugins.hosted import HostedPlugin, PluginFault
from hub.runtime import Runtime
from hub.store.chain import EntryKind
from hub.words import DAY, fold

KIND = "routine"
MAX_ROUTINES = 300
_OVER = (Stage.REJECTED, Stage.ROLLED_BACK)

log = logging.getLogger(__name__)


class Routines:
    """Turns habits into candidate routines, tries them in shadow, and runs the ones that are promoted."""

    def __init__(
        self,
        runtime: Runtime,
        commands: CommandService,
        heart: Heart,
        stored: dict[str, Routine],
        examples: Examples,
        strategies: Strategies,
    ) -> None:
        self._runtime = runtime
        self._heart = heart
        self._clock = runtime.clock
        self.by_id = stored
        self._examples = examples
        self._strategies = strategies
        self.verdicts: dict[str, RoutineVerdict] = {}
        heart.listeners.append(lambda goal_id: runtime.watches.wake(None if goal_id is None else [goal_id]))
        commands.witnesses.append(self._moved)

    def resume(self) -> None:
        for routine in self.by_id.values():
            self._watch(routine)
            self._signal(routine)

    def take(self, signal: BehaviorSignalV1, hosted: HostedPlugin, template: RoutineTemplateSpecV1) -> None:
        id = fold(f"{signal.zone} {template.id.partition('/')[0].rpartition('.')[2]}")
        known = self.by_id.get(id)
        subject = f"routine {id}"
        if signal.contradicts:
            self._examples.forget(subject)
            if known and known.stage not in _OVER:
                self.end(id, "the owner said otherwise")
        if signal.contradicts or signal.pattern is None or (known and known.refused):
            return
        day = self._clock.local(signal.at - DAY / 6).toordinal()  # the small hours belong to the evening before
        examples = self._examples.add(subject, Example(signal.id, signal.at, day, signal.pattern, signal.context))
        habit = habit_in(examples, template.pattern_tolerance, template.pattern_step)
        current = known if known and known.stage not in _OVER else None
        pattern = current.offer.pattern if current else habit.value if habit else None
        fit = () if pattern is None else fitting(examples, pattern, template.pattern_tolerance)
        if pattern is None or not fit or fit[-1].id != signal.id or (not known and len(self.by_id) >= MAX_ROUTINES):
            return
        days = len({example.day for example in fit})
        readings = readings_in(signal.zone, self._runtime.world.layout)
        candidate = RoutineCandidateV1(
            id, template.id, signal.zone, pattern, len(fit), days, day - examples[0].day + 1, readings
        )
        at = self._clock.now() + signal.at - self._clock.wall()
        try:
            spec = worded(hosted, template, candidate)
            if current:
                self._put(replace(current, evidence=spec.evidence, example_at=at))
            else:
                self._add(
                    Routine(
                        id,
                        offer_of(hosted, template, candidate, spec, self._runtime),
                        spec.evidence,
                        Stage.SHADOW,
                        at,
                        at,
                    )
                )
        except (ContractError, PluginFault) as fault:
            log.debug("No routine %s: %s", id, fault)

    def promote(self, id: str, enrollment: AutonomyEnrollmentV2 | None = None) -> None:
        """Make a routine live, by an enrollment or else by the owner's approval.

        The routine, its goal and its mandate go into one transaction.
        """
        routine = replace(self.by_id[id], stage=Stage.PROMOTED, since=self._clock.now(), timers={}, turn_open=False)
        routine = replace(routine, enrollment_id=enrollment.id if enrollment else None)
        self._put(routine)
        self._grant(routine, enrollment)
        self._watch(routine)
        milestone = Milestone.CANDIDATE_PROMOTED if enrollment else Milestone.ROUTINE_ACTIVATED
        self._runtime.journal.announce(milestone, f"The hub will now {routine.offer.text}. To undo it, roll back {id}.")

    def end(self, id: str, why: str) -> None:
        """Reject a candidate or roll back a live routine, at the owner's word. Neither is offered again."""
        routine = self.by_id[id]
        stage = Stage.ROLLED_BACK if routine.stage is Stage.PROMOTED else Stage.REJECTED
        self._close(replace(routine, stage=stage, since=self._clock.now(), reason=why, refused=True, turn_open=False))

    def _add(self, routine: Routine) -> None:
        goals = (
            self._heart.goals[id] for entity_id in routine.offer.entity_ids for id in self._heart.movers(entity_id)
        )
        if (
            any(active_goal.activation.file for active_goal in goals)
            or routine.offer.activation.goal.id in self._heart.goals
        ):
            return  # the owner has said what they want there
        if routine.id not in self.by_id:
            text = f"{routine.evidence} The hub will watch for a week, and may then offer to take that over."
            self._runtime.journal.announce(Milestone.CANDIDATE_CREATED, text)
        self._put(routine)
        self._watch(routine)

    def _watch(self, routine: Routine) -> None:
        offer = routine.offer

        def reads() -> Iterable[ReadingKey]:
            return needed_for([offer.guard, offer.shadow_guard, offer.effect])

        if routine.stage not in _OVER:
            self._runtime.watches.add(
                offer.activation.goal.id, reads, lambda snapshot: self._look(routine.id, snapshot)
            )

    def _look(self, id: str, snapshot: WorldSnapshotV2) -> float:
        routine = self.by_id[id]
        offer = self.by_id[id].offer
        if snapshot.now < self._runtime.settled_at:
            return self._runtime.settled_at
        if routine.stage is Stage.READY_FOR_APPROVAL:
            if enrollment := self._sponsor(routine):
                self.promote(id, enrollment)
            return math.inf
        promoted = routine.stage is Stage.PROMOTED
        evaluation = Evaluation(snapshot, routine.timers)
        if promoted and offer.activation.goal.id not in self._heart.goals:
            self.end(id, "its goal was retired")
            return math.inf
        guard = evaluation.truth(offer.guard if promoted else offer.shadow_guard)
        day = self._clock.local(snapshot.wall).toordinal()
        moment = RoutineInput(snapshot.now, day, guard, evaluation.truth(offer.effect))
        routine = replace(routine, timers=evaluation.timers)
        if promoted:
            others = [other for other in self.by_id.values() if other.stage is Stage.PROMOTED and other.id != id]
            verdict = live(routine, moment, self._renew(routine), [(other, self._holds(other)) for other in others])
        else:
            verdict = in_shadow(routine, moment)
        self.verdicts[id] = verdict
        self._follow(verdict.routine)
        return min(verdict.again_at, evaluation.changes_at, snapshot.now + DAY / 4)

    def _holds(self, routine: Routine) -> bool:
        """Worked out afresh, so that of two routines woken together it does not matter which looks first."""
        verdict = self.verdicts.get(routine.id)
        snapshot = self._runtime.watches.snapshot(routine.offer.activation.goal.id)
        suspended = verdict is not None and verdict.status is RoutineStatus.SUSPENDED
        return not suspended and bool(Evaluation(snapshot, routine.timers).truth(routine.offer.guard))

    def _follow(self, routine: Routine) -> None:
        before = self.by_id[routine.id]
        if routine.stage in _OVER:
            self._close(routine)
        elif routine != before:
            self._put(routine)
        if routine.stage is Stage.READY_FOR_APPROVAL:
            text = f"{routine.evidence} Shall the hub {routine.offer.text}? The routine is called {routine.id}."
            self._runtime.journal.announce(Milestone.CANDIDATE_READY, text)
            self._runtime.watches.wake([routine.offer.activation.goal.id])

    def _close(self, routine: Routine) -> None:
        goal_id = routine.offer.activation.goal.id
        was_live = self.by_id[routine.id].stage is Stage.PROMOTED
        self._put(routine)
        self._runtime.watches.remove(goal_id)
        self.verdicts.pop(routine.id, None)
        if was_live and goal_id in self._heart.goals:
            self._heart.retire(goal_id)
        self._runtime.journal.say(EntryKind.NOTE, f"The routine {routine.id} is {routine.stage}: {routine.reason}.")
        self._runtime.store.commit()

    def _sponsor(self, routine: Routine) -> AutonomyEnrollmentV2 | None:
        """The enrollment under which it may act without having been approved."""
        offer = routine.offer
        for enrollment in (
            self._strategies.in_force() if self._runtime.modes.mode.name is AutonomyModeV1.DELEGATED else ()
        ):
            may = (
                enrollment.promote_proven_routines
                and enrollment.risk_ceiling is RiskClass.LOW
                and enrollment.plugin_id == offer.plugin_id
            )
            families = set(offer.activation.mandate.contracts)
            if (
                may
                and set(offer.entity_ids) <= set(enrollment.entity_ids)
                and families <= set(enrollment.capability_families)
            ):
                return enrollment
        return None

    def _renew(self, routine: Routine) -> str | None:
        """Bring the mandate of one that promoted itself into line with its enrollment. Says why it may not act."""
        active_goal = self._heart.goals[routine.offer.activation.goal.id]
        wall = self._clock.wall()
        mandate = active_goal.activation.mandate
        sponsor = routine.enrollment_id and self._sponsor(routine)
        if active_goal.activation.paused:
            return "its goal is paused"
        if self._runtime.modes.mode.pause:
            return "everyday goals are paused"
        if routine.enrollment_id is None:
            return (
                None
                if self._runtime.modes.mode.dispatches
                else f"the hub is in the mode {self._runtime.modes.mode.name}"
            )
        if not sponsor:
            if not mandate.revoked:
                self._heart.keep(
                    replace(active_goal.activation, mandate=replace(mandate, revoked=True)), active_goal.record
                )
            return "it needs the mode delegated and an enrollment that may promote routines, or your approval"
        binding = mandate.binding
        ends = mandate.valid_until or 0
        current = binding and (binding.enrollment_id, binding.mode_epoch) == (
            sponsor.id,
            self._runtime.modes.mode.epoch,
        )
        present = sum(id in self._runtime.world.layout.entities for id in routine.offer.entity_ids)
        if (
            mandate.revoked
            or not current
            or len(mandate.entities) < present
            or ends < min(wall + DAY / 2, sponsor.expires_at)
        ):
            self._grant(routine, sponsor)
        return None

    def _grant(self, routine: Routine, enrollment: AutonomyEnrollmentV2 | None) -> None:
        activation = routine.offer.activation
        heart = self._heart
        wall = self._clock.wall()
        if enrollment:
            entities = filter(None, map(self._runtime.world.layout.entities.get, routine.offer.entity_ids))
            mandate = mandate_of(
                enrollment, list(entities), self._runtime.modes.mode.epoch, routine.id, self._runtime.registry
            )
            ends = min(wall + DAY, enrollment.expires_at)
            activation = replace(
                activation, mandate=replace(mandate, valid_until=ends, contracts=activation.mandate.contracts)
            )
        active_goal = heart.goals.get(activation.goal.id)
        heart.keep(replace(activation, activated_at=wall), active_goal.record if active_goal else GoalRecord())

    def _moved(self, entity_id: str, mover: Mover, values: Mapping[str, Value], was: Mapping[str, Value]) -> None:
        for routine in [routine for routine in self.by_id.values() if entity_id in routine.offer.entity_ids]:
            if routine.stage in (Stage.SHADOW, Stage.PROMOTED):
                judge_at = self._clock.now() + JUDGE_A_PERSON_AFTER if mover is Mover.PERSON else None
                self._put(replace(routine, judge_at=judge_at))
                self._runtime.watches.wake([routine.offer.activation.goal.id])

    def _put(self, routine: Routine) -> None:
        self.by_id[routine.id] = routine
        self._runtime.store.put(KIND, routine.id, routine)
        self._signal(routine)

    def _signal(self, routine: Routine) -> None:
        world = self._runtime.world
        fired = routine.stage is Stage.PROMOTED and routine.turn_open
        if world.flags.get(trigger_of(routine.id), False) != fired:
            self._runtime.feed.set_flag(trigger_of(routine.id), fired)
