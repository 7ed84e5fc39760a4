"""Runs each enrolled strategy when what it sees changes, and does with its answer what the mode allows.

| Mode | A proposal |
|---|---|
| `observe` | is a shadow, and is scored |
| `supervised` | waits for the owner |
| `delegated` | is carried out |
| `paused` | is not asked for |
"""

import asyncio
import math
from collections.abc import Iterable
from dataclasses import replace

from engine_sdk import (
    AutonomyDecisionKind,
    AutonomyDecisionV1,
    AutonomyEnrollmentV2,
    AutonomyEvaluationV1,
    AutonomyModeV1,
    ContractError,
    ReadingKey,
    RiskClass,
    WorldSnapshotV2,
)
from hub.actors import Actor
from hub.authority.enrollment import BUDGETS, fingerprints, lapsed
from hub.autonomy.consulting import consult
from hub.autonomy.proposals import Proposals
from hub.autonomy.proposed_work import ProposedWork, work_of
from hub.autonomy.records import ENROLLED, EnrolledStrategy, Proposal, ProposalStatus
from hub.autonomy.shadow import BUCKET
from hub.autonomy.view import StrategyView, context_of, view_of
from hub.commands.command import Command
from hub.commands.service import CommandService
from hub.heart.heart import Heart
from hub.heart.record import GoalRecord
from hub.heart.status import GoalStatus, Status
from hub.runtime import Runtime
from hub.words import spell

LEAST_GAP = 1.0  # between two evaluations of one strategy
MAX_ENDED = 50


class Strategies:
    """Runs the enrolled strategies, and handles their proposals as the hub's mode allows."""

    def __init__(
        self,
        runtime: Runtime,
        commands: CommandService,
        heart: Heart,
        enrolled: dict[str, EnrolledStrategy],
        proposals: Proposals,
    ) -> None:
        self._runtime = runtime
        self._commands = commands
        self._heart = heart
        self._clock = runtime.clock
        self.enrolled = enrolled
        self.proposals = proposals
        self.remarks: dict[str, str] = {}
        """By enrollment, how it stands."""
        self._views: dict[str, StrategyView] = {}
        self._evaluated_at: dict[str, float] = {}
        self._unchanged: set[str] = set()
        """Enrollments whose fingerprints have been checked since their view was last made."""
        heart.listeners.append(self._heard)

    def resume(self) -> None:
        for id, enrolled_strategy in self.enrolled.items():
            self._evaluated_at[id] = self._runtime.settled_at  # its entities have yet to be met again
            self._commands.follow(enrolled_strategy.enrollment.entity_ids)
            self._watch(enrolled_strategy)

    def in_force(self) -> list[AutonomyEnrollmentV2]:
        return [enrolled.enrollment for enrolled in self.enrolled.values() if self.lapsed(enrolled.enrollment) is None]

    def lapsed(self, enrollment: AutonomyEnrollmentV2) -> str | None:
        if why := lapsed(enrollment, self._clock.wall() if self._clock.trusted() else None):
            return why
        if enrollment.id not in self._unchanged:
            if fingerprints(enrollment, self._runtime.registry) != enrollment.fingerprints:
                return "its plugin is not running, or is not the one that was enrolled"
            self._unchanged.add(enrollment.id)
        return None

    def enroll(self, enrollment: AutonomyEnrollmentV2) -> None:
        wall = self._clock.wall()
        ended = [id for id, enrolled in self.enrolled.items() if lapsed(enrolled.enrollment, wall)]
        for id in sorted(ended, key=int)[:-MAX_ENDED]:
            self._stand_down(self.enrolled.pop(id), "it has ended")
            self._runtime.watches.remove(_watch_id(id))
            self._runtime.store.put(ENROLLED, id, None)
            self._commands.budgets.forget(_watch_id(id))
        self.enrolled[enrollment.id] = EnrolledStrategy(enrollment)
        self._save(self.enrolled[enrollment.id])
        self._watch(self.enrolled[enrollment.id])

    def disable(self, id: str) -> None:
        enrolled = self.enrolled[id]
        enrolled.enrollment = replace(enrolled.enrollment, enabled=False, revision=enrolled.enrollment.revision + 1)
        self._stand_down(enrolled, "it was disabled")
        self._save(enrolled)
        self._runtime.watches.wake()

    async def approve(self, id: str) -> None:
        """The proposal is carried out only if the strategy, shown the world afresh, still makes it."""
        enrolled = self.enrolled[self.proposals.by_id[id].evaluation.enrollment_id]
        coordinators = filter(None, map(self._runtime.feed.coordinators.get, enrolled.enrollment.target_ids))
        await asyncio.gather(*(coordinator.look() for coordinator in coordinators))
        self._clear_away(enrolled)
        self._evaluate(enrolled, self._runtime.watches.snapshot(_watch_id(enrolled.enrollment.id)), approved=id)
        self._runtime.watches.wake([_watch_id(enrolled.enrollment.id)])

    def _watch(self, enrolled: EnrolledStrategy) -> None:
        id = enrolled.enrollment.id

        def reads() -> Iterable[ReadingKey]:
            self._unchanged.discard(id)
            view = self._views[id] = view_of(enrolled.enrollment, self._runtime.world, self._runtime.registry)
            return (*view.own, *view.foreign)

        self._runtime.watches.add(_watch_id(id), reads, lambda snapshot: self._look(enrolled, snapshot))

    def _look(self, enrolled: EnrolledStrategy, snapshot: WorldSnapshotV2) -> float:
        enrollment = enrolled.enrollment
        now = snapshot.now
        before = replace(enrolled)
        enrolled.score = enrolled.score.judged(snapshot)
        self._clear_away(enrolled)
        busy = any(map(self._commands.is_under_way, enrollment.entity_ids))
        if self.lapsed(enrollment) is None and (busy or now < self._evaluated_at.get(enrollment.id, 0) + LEAST_GAP):
            again_at = now + LEAST_GAP
        else:
            again_at = self._evaluate(enrolled, snapshot)
        if enrolled != before:
            self._save(enrolled)
        ends_at = now + enrollment.expires_at - snapshot.wall
        return min(again_at, enrolled.score.next_close, ends_at if ends_at > now else math.inf)

    def _evaluate(self, enrolled: EnrolledStrategy, snapshot: WorldSnapshotV2, approved: str | None = None) -> float:
        heart = self._heart
        enrollment = enrolled.enrollment
        now = snapshot.now
        paused = "the hub is paused" if self._runtime.modes.mode.paused else None
        if why := self.lapsed(enrollment) or paused:
            self._stand_down(enrolled, why)
            return math.inf
        self._evaluated_at[enrollment.id] = now
        view = self._views[enrollment.id]
        context = context_of(enrollment, self._runtime.modes.mode.name, view, snapshot, self._runtime.world)
        executive = heart.deciding_executive()
        decision = consult(enrollment, context, view, self._runtime.registry, executive, lambda: self._call(enrolled))
        again_at = math.inf if decision.look_again_at is None else max(decision.look_again_at, now + LEAST_GAP)
        earlier = self.proposals.by_id.get(enrolled.proposal_id or "")
        if earlier and not earlier.repeats(decision, self._runtime.modes.mode.epoch):
            self._drop_proposal(
                enrolled,
                "the mode has changed"
                if earlier.evaluation.mode_epoch != self._runtime.modes.mode.epoch
                else "the strategy now gives another answer",
            )
            earlier = None
        try:
            if decision.kind in (AutonomyDecisionKind.NOOP, AutonomyDecisionKind.DEFER):
                raise ContractError(decision.rationale or "it has nothing to propose")
            work = work_of(
                self._runtime, heart, enrolled, decision, context, earlier.id if earlier else self.proposals.next_id
            )
        except ContractError as fault:
            self._drop_proposal(enrolled, str(fault))
            deferred = decision.kind is not AutonomyDecisionKind.NOOP
            self.remarks[enrollment.id] = f"deferred: {fault}" if deferred else str(fault)
            return again_at
        if self._is_done(enrolled, work):
            self._drop_proposal(enrolled, "it is so already")
            self.remarks[enrollment.id] = (
                f"it has the goal {enrolled.goal_id}" if not isinstance(work.action, Command) else "it is so"
            )
            return again_at
        proposal = earlier or self._propose(enrolled, decision, work, snapshot)
        again_at = min(again_at, self._pursue(enrolled, proposal, work, snapshot, proposal.id == approved))
        self.remarks[enrollment.id] = f"proposal {proposal.id} is {self.proposals.by_id[proposal.id].status}"
        return again_at

    def _is_done(self, enrolled: EnrolledStrategy, work: ProposedWork) -> bool:
        if isinstance(work.action, Command):
            return self._commands.is_so(work.action)
        active_goal = self._heart.goals.get(enrolled.goal_id)
        return active_goal is not None and active_goal.activation.source == work.action.source

    def _propose(
        self, enrolled: EnrolledStrategy, decision: AutonomyDecisionV1, work: ProposedWork, snapshot: WorldSnapshotV2
    ) -> Proposal:
        enrollment = enrolled.enrollment
        mode = self._runtime.modes.mode
        layout = self._runtime.world.layout
        if mode.name is AutonomyModeV1.OBSERVE or enrollment.risk_ceiling is RiskClass.READ_ONLY:
            status = ProposalStatus.SHADOW
        else:
            delegated = mode.name is AutonomyModeV1.DELEGATED
            status = ProposalStatus.APPROVED if delegated else ProposalStatus.PENDING_APPROVAL
        id = self.proposals.next_id
        lasting = replace(decision, aim=None, look_again_at=None)
        evaluation = AutonomyEvaluationV1(id, enrollment.id, enrollment.revision, mode.epoch, snapshot.wall, lasting)
        evidence = tuple(f"{layout.reading_name(key)} is {spell(snapshot.value(*key))}" for key in decision.evidence)
        enrolled.proposal_id = id
        self.proposals.add(proposal := Proposal(evaluation, work.text, evidence, status))
        return proposal

    def _pursue(
        self,
        enrolled: EnrolledStrategy,
        proposal: Proposal,
        work: ProposedWork,
        snapshot: WorldSnapshotV2,
        approved: bool,
    ) -> float:
        status = proposal.status
        if status is ProposalStatus.SHADOW:
            local = self._clock.local(snapshot.wall)
            if work.effect:
                enrolled.score = enrolled.score.forecasting(work.effect, snapshot, local.weekday() * 24 + local.hour)
            return snapshot.now + BUCKET - snapshot.wall % BUCKET
        # An approval is for one try, at the moment it is given. Only a delegated strategy tries again.
        delegated = self._runtime.modes.mode.name is AutonomyModeV1.DELEGATED and status is not ProposalStatus.REJECTED
        if approved and status is ProposalStatus.PENDING_APPROVAL:
            again_at = self._carry_out(enrolled, proposal, work)
            enrolled.proposal_id = None
            self._save(enrolled)
            return again_at
        return self._carry_out(enrolled, proposal, work) if delegated else math.inf

    def _carry_out(self, enrolled: EnrolledStrategy, proposal: Proposal, work: ProposedWork) -> float:
        if not isinstance(work.action, Command):
            self._heart.keep(work.action, GoalRecord())
            self.proposals.settle(proposal.id, ProposalStatus.DISPATCHED)
            enrolled.proposal_id = None
            return math.inf
        verdict = self._commands.submit(work.action)
        if verdict.sent:
            self.proposals.settle(proposal.id, ProposalStatus.DISPATCHED)
            self._save(enrolled)
        elif not verdict.needless and GoalStatus.of(verdict, work.action.entity_id).status is not Status.ACTIVE:
            self.proposals.settle(proposal.id, ProposalStatus.DEFERRED, verdict.text)
        return min(verdict.again_at, self._clock.now() + 60)

    def _clear_away(self, enrolled: EnrolledStrategy) -> None:
        """Retire the enrollment's goal if that is finished, or was made in another mode."""
        if active_goal := self._heart.goals.get(enrolled.goal_id):
            binding = active_goal.activation.mandate.binding
            if active_goal.status.status.final or not binding or binding.mode_epoch != self._runtime.modes.mode.epoch:
                self._heart.retire(active_goal.id)

    def _stand_down(self, enrolled: EnrolledStrategy, why: str) -> None:
        self.remarks[enrolled.enrollment.id] = why
        earlier = self.proposals.by_id.get(enrolled.proposal_id or "")
        if not (earlier and earlier.status is ProposalStatus.REJECTED):  # a no outlasts a pause
            self._drop_proposal(enrolled, why)
        if enrolled.goal_id in self._heart.goals:
            self._heart.retire(enrolled.goal_id)
        for entity_id in enrolled.enrollment.entity_ids:
            self._commands.withdraw(Actor.of_goal(enrolled.goal_id), entity_id)

    def _drop_proposal(self, enrolled: EnrolledStrategy, why: str) -> None:
        proposal = self.proposals.by_id.get(enrolled.proposal_id or "")
        enrolled.proposal_id = None
        if proposal and proposal.status is ProposalStatus.PENDING_APPROVAL:
            self.proposals.settle(proposal.id, ProposalStatus.SUPERSEDED, why)

    def _call(self, enrolled: EnrolledStrategy) -> bool:
        now = self._clock.now()
        allowed = (BUDGETS | dict(enrolled.enrollment.budget))["brain_calls_per_day"]
        budgets = self._commands.budgets
        if may := budgets.of(enrolled.goal_id).brain_calls_at(now) < allowed:
            budgets.count_brain_call(enrolled.goal_id, now)
        return may

    def _heard(self, goal_id: str | None) -> None:
        if goal_id is None:
            self._runtime.watches.wake()
        elif goal_id.startswith("enrollment_"):
            self._runtime.watches.wake([goal_id])

    def _save(self, enrolled: EnrolledStrategy) -> None:
        self._runtime.store.put(ENROLLED, enrolled.enrollment.id, enrolled)
        self._commands.follow(enrolled.enrollment.entity_ids)


def _watch_id(enrollment_id: str) -> str:
    return f"enrollment_{enrollment_id}"
