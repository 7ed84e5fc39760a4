"""One goal's own steps, taken against a past world. Nothing is sent, stored or announced."""

import math
from collections import deque
from dataclasses import replace
from enum import StrEnum
from typing import NamedTuple

from engine_sdk import (
    BrainDecisionV2,
    ConditionV1,
    ContextProjection,
    DecisionKindV2,
    DesiredEffectV1,
    GoalSpecV2,
    ObservationV1,
    WorldSnapshotV2,
)
from hub.commands.claims import ClaimBoard
from hub.commands.command import Parameters, Verdict
from hub.goals.compiler import movable_ids
from hub.goals.evaluation import Evaluation
from hub.heart.alerts import alert_text
from hub.heart.record import GoalRecord
from hub.heart.remote_step import step_for
from hub.heart.situation import GoalSituation
from hub.heart.step import Decision
from hub.reasons import Reason
from hub.world.past import PastWorld
from hub.world.scope import snapshot_of

_NOT_SENT = Verdict(Reason.OBSERVING)


class TurnKind(StrEnum):
    FIRED = "fired"
    ENDED = "ended"
    STOPPED = "stopped"  # by `until`
    UNMET = "unmet"
    MET = "met"
    UNKNOWN = "unknown"
    KNOWN = "known"


class RehearsedChange(NamedTuple):
    """A moment at which the goal would have come to want something else."""

    at: float
    kind: TurnKind
    wants: DesiredEffectV1 | None
    commands: list[tuple[str, Parameters]]
    """The first that it would have given for that, with their entities."""
    alert: str | None
    why: str
    """What was unknown."""


class _NoMoves:
    """Stands in for the brain between turns: a regulator whose commands have no effect would only run away."""

    id = "engine.replay"

    def decide(self, goal: GoalSpecV2, context_projection: ContextProjection) -> BrainDecisionV2:
        return BrainDecisionV2(DecisionKindV2.WAIT, "")


class Rehearsal:
    """A goal that starts afresh, alone in the house: no person holds its devices, and no other goal claims them."""

    def __init__(self, present: GoalSituation, world: PastWorld, most_turns: int) -> None:
        self._present = replace(
            present,
            activation=replace(present.activation, paused=False),
            devices={},
            claims=ClaimBoard(),
            saved_by_others=lambda *_: (),
            spoke_at={},
        )
        self._world = world
        self.goal = goal = present.activation.goal
        self.scope = present.scope
        self.name = present.name
        self.reading_name = present.reading_name
        self.record = GoalRecord()
        self.turns: deque[RehearsedChange] = deque(maxlen=most_turns)
        """The latest."""
        self.counts = dict.fromkeys(TurnKind, 0)
        self.again_at = math.inf
        self.settling_until = 0.0
        self.looks = 0
        self._watches = goal.effect is not None and (goal.when is None or not movable_ids(goal))
        """What matters is whether its condition held, and not only whether its guard did."""
        self._met: bool | None = None
        self._over = False

    @property
    def deciding(self) -> list[ConditionV1]:
        """The conditions on which its turns depend."""
        goal = self.goal
        watched = (goal.effect.condition, goal.within) if self._watches and goal.effect else ()
        return [condition for condition in (goal.when, goal.start_if, goal.until, *watched) if condition]

    def step(self, now: float, events: list[ObservationV1]) -> None:
        """Step the goal as the Heart does: each event is true for one look, and so is a `changed`."""
        for event in events:
            self._look(now, event)
            if event is not events[-1]:
                self._look(now, None)
        if self._look(now, None):
            self._look(now, None)

    def judgement(self, now: float) -> object:
        """Return all that a look would conclude from the world as it stands, without changing the goal's state."""
        self.looks += 1
        evaluation = self.evaluation(now)
        return [evaluation.truth(condition) for condition in self.deciding], evaluation.timers

    def evaluation(self, now: float) -> Evaluation:
        return Evaluation(self._snapshot(now, None), self.record.timers)

    def _snapshot(self, now: float, event: ObservationV1 | None) -> WorldSnapshotV2:
        return snapshot_of(self._world, self.scope, "replay", now, now, event)

    def _look(self, now: float, event: ObservationV1 | None) -> bool:
        if self._over:
            return False
        self.looks += 1
        before = self.record
        situation = replace(
            self._present, snapshot=self._snapshot(now, event), woken_at=now, settling_until=self.settling_until
        )
        step = step_for(before, replace(situation, executive=_NoMoves()))
        decision = step.conclude([_NOT_SENT for _ in step.commands()])
        self.record = decision.record
        if self.record.saved and (self.record.guard.stopped or not self.record.guard.on):
            self.record.saved = {}  # the record will never show them put back
        self._over = decision.status.status.final
        self.again_at = math.inf if self._over else decision.again_at
        for kind in self._turns(before, decision):
            self.counts[kind] += 1
            self.turns.append(self._turn(kind, step.goal, before, decision, situation))
        return decision.pulsed

    def _turns(self, before: GoalRecord, decision: Decision) -> list[TurnKind]:
        goal = self.goal
        was = before.guard
        guard = self.record.guard
        momentary = self._present.traits.momentary or self._present.traits.remote is not None
        kinds = []
        if decision.fired:
            kinds.append(TurnKind.FIRED)
        if guard.stopped and (decision.fired or not was.stopped):
            kinds.append(TurnKind.STOPPED)
        elif was.on and not (guard.on or was.stopped) and (goal.otherwise or not momentary):
            kinds.append(TurnKind.ENDED)
        if self._watches and (not guard.on or guard.stopped):
            self._met = None
        elif self._watches and decision.met is not None:
            if decision.met is not (self._met is not False):
                kinds.append(TurnKind.MET if decision.met else TurnKind.UNMET)
            self._met = decision.met
        if (before.unknown_since is None) != (self.record.unknown_since is None):
            if before.unknown_since is None:
                kinds.append(TurnKind.UNKNOWN)
            elif not kinds:
                kinds.append(TurnKind.KNOWN)
        return kinds

    def _turn(
        self, kind: TurnKind, goal: GoalSpecV2, before: GoalRecord, decision: Decision, situation: GoalSituation
    ) -> RehearsedChange:
        """`goal` is as the step saw it: a remote's has the effect of its latest press."""
        wants = {
            TurnKind.FIRED: goal.effect,
            TurnKind.UNMET: goal.effect,
            TurnKind.ENDED: goal.otherwise,
            TurnKind.STOPPED: goal.otherwise,
            TurnKind.UNKNOWN: goal.fallback,
            TurnKind.KNOWN: decision.effect,
        }.get(kind)
        wants = wants if movable_ids(goal) else None
        asked = step_for(before, situation).commands() if wants else []
        commands = [
            (command.entity_id, command.parameters)
            for command in asked
            if wants and command.cause.effect_id == wants.id
        ]
        alerts = goal.alert is not None and kind is (TurnKind.UNMET if self._watches else TurnKind.FIRED)
        why = decision.status.reason if kind is TurnKind.UNKNOWN else ""
        return RehearsedChange(
            situation.snapshot.now, kind, wants, commands, alert_text(situation) if alerts else None, why
        )
