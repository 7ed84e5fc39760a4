"""A remote's step: its latest press is pursued as an ordinary `achieve` goal that a person has set going."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from engine_sdk import (
    AVAILABLE,
    AutonomyModeV1,
    BrainDecisionV2,
    ConditionV1,
    ContextProjection,
    DecisionKindV2,
    GoalSpecV2,
    Move,
)
from hub.brains.executive import DeterministicExecutive
from hub.commands.command import Verdict
from hub.commands.machine import OPEN, OUTGOING
from hub.goals.compiler import movable_ids
from hub.goals.evaluation import Evaluation
from hub.goals.own_readings import live_reads
from hub.goals.remotes import BoundRemote
from hub.heart.guard import EVENT_LINGER
from hub.heart.presses import EXPECTED_FOR, MAX_STREAK, PAUSE, Presses
from hub.heart.record import GoalRecord
from hub.heart.remote_state import PressRequest, RemoteState
from hub.heart.situation import GoalSituation
from hub.heart.status import GoalStatus, Status
from hub.heart.step import Decision, GoalStep
from hub.reasons import Reason
from hub.words import listing, phrase

# the most commands that presses send one device in that time
BURST = 3
BURST_SECONDS = 0.9


def step_for(record: GoalRecord, situation: GoalSituation) -> GoalStep:
    remote = situation.traits.remote
    return GoalStep(record, situation) if remote is None else RemoteStep(remote, record, situation)


class RemoteStep(GoalStep):
    """The step of a remote's goal.

    It hands the ordinary step a goal whose guard is true at a press, and whose effect is what that press asks for.
    """

    def __init__(self, remote: BoundRemote, record: GoalRecord, situation: GoalSituation) -> None:
        self._remote = remote
        self._movable = movable_ids(situation.activation.goal)
        before = record.remote or RemoteState()
        record = record.copy()
        evaluation = Evaluation(situation.snapshot, record.timers)
        paused = situation.activation.paused or situation.mode is AutonomyModeV1.PAUSED
        if evaluation.truth(remote.only_when) and not paused:
            presses = Presses(remote, before, situation, pending=record.guard.on and not record.guard.achieved)
            presses.look()
            self._state = presses.state
        else:
            self._state = before._replace(hold=None)
        record.remote = None if self._state == RemoteState() else self._state
        record.timers = evaluation.timers
        fresh = self._state.request is not before.request
        under_way = fresh or (record.guard.on and not record.guard.achieved)
        super().__init__(record, _pursuing(self._state.request if under_way else None, fresh, remote, situation))

    def conclude(self, verdicts: Sequence[Verdict]) -> Decision:
        decision = super().conclude(verdicts)
        remote = self._remote
        state = self._state
        if self.record.guard.on and self.record.guard.fell_at is None:  # a press is over as soon as it has been seen
            self.record.guard = replace(self.record.guard, fell_at=self.now)
            self._look_again(self.now + EVENT_LINGER)
        if state.request:
            self._keep_refusals(state.request, verdicts)
        if state.hold:
            self._look_again(state.hold.next_at)
        if state.streak > MAX_STREAK and state.heard and self.now < state.heard.at + PAUSE:
            self._look_again(state.heard.at + PAUSE)
            reason = f"{remote.name} is pressed without a pause, and is ignored until it is let go"
            decision.status = GoalStatus(Status.WAITING, Reason.TOO_FAST, reason)
        elif decision.status.code in (Reason.ACHIEVED, Reason.OUTSIDE_GUARD):
            decision.status = GoalStatus(Status.WAITING, Reason.OUTSIDE_GUARD, f"waiting for a press of {remote.name}")
        if not (self.situation.activation.paused or decision.status.status.final):
            decision.missing = frozenset(id for id in self._movable if not self.snapshot.value(id, AVAILABLE))
        return decision

    def _keep_refusals(self, request: PressRequest, verdicts: Sequence[Verdict]) -> None:
        """Remember the targets that a protective goal has refused, so that none is sent once that goal lets go."""
        pairs = zip(self._wanted, verdicts, strict=True)
        refused = [
            (wanted.command.entity_id, verdict.text) for wanted, verdict in pairs if verdict.code is Reason.PROTECTED
        ]
        if refused:
            self.record.remote = self._state._replace(request=request._replace(refused=(*request.refused, *refused)))
        elif request.refused and self._decision.status.code is Reason.NOT_MET:
            entity_id, why = request.refused[0]
            self._decision.status = GoalStatus(Status.WAITING, Reason.PROTECTED, why, None, entity_id)


def _pursuing(
    request: PressRequest | None, fresh: bool, remote: BoundRemote, situation: GoalSituation
) -> GoalSituation:
    goal = situation.activation.goal
    assert goal.effect and goal.when
    if request is None:  # one entity is enough to have a pause shown in its status
        ids = goal.effect.entity_ids[:1]
        wanted = ConditionV1("const", value=True)
        cause = goal.when.text
    else:
        named = dict.fromkeys(id for id, _ in live_reads(request.choice)) if request.choice else request.targets
        ids = tuple(id for id in named if id in goal.effect.entity_ids)
        wanted = request.choice or _shown(request, situation)
        cause = f"{remote.name} sent {request.action}"
    unanswered_until = _unanswered_until(ids, situation) if request else None
    if unanswered_until:
        wanted = ConditionV1("and", (wanted, ConditionV1("const", value=False)), text=wanted.text)
    goal = replace(
        goal,
        when=ConditionV1("const", value=fresh, text=cause),
        effect=replace(goal.effect, condition=wanted, entity_ids=ids),
    )
    read = {*wanted.reads(), *(source.key for source in remote.sources)}
    return replace(
        situation,
        activation=replace(situation.activation, goal=goal),
        scope=replace(situation.scope, inputs=tuple(key for key in situation.scope.inputs if key in read)),
        traits=situation.traits._replace(momentary=True, pressed=True),
        executive=_PressExecutive(request, unanswered_until, situation) if request else situation.executive,
    )


def _shown(request: PressRequest, situation: GoalSituation) -> ConditionV1:
    """Return the condition under which a press is done: the readings show its targets.

    For a command that no reading shows, such as a stop, it is enough that the command has been sent.
    """
    parts = []
    for id, parameters in request.targets.items():
        for name, value in parameters.items():
            if situation.snapshot.spec(id, name):
                read = ConditionV1("read", entity_id=id, property=name)
                parts.append(ConditionV1("==", (read, ConditionV1("const", value=value))))
            else:
                device = situation.devices.get(id)
                since = [command for command in (device.commands if device else ()) if command.sent_at >= request.at]
                left = any(command.parameters == parameters and command.phase not in OUTGOING for command in since)
                parts.append(ConditionV1("const", value=left))
    text = listing([f"{situation.name(id)} {phrase(parameters)}" for id, parameters in request.targets.items()])
    return ConditionV1("and", tuple(parts), text=text)


def _unanswered_until(entity_ids: Sequence[str], situation: GoalSituation) -> float | None:
    """Return until when to wait for unanswered commands, if there are any.

    Readings that look right may be about to change, so the press is not done before then.
    """
    devices = filter(None, map(situation.devices.get, entity_ids))
    ends = [
        last.sent_at + EXPECTED_FOR
        for device in devices
        for last in device.sent()[-1:]
        if last.phase in OPEN and last.traits.answers and last.answered_at is None
    ]
    return max(ends) if ends and max(ends) > situation.snapshot.now else None


@dataclass
class _PressExecutive:
    """Proposes what a press asks for. No model is asked, and presses that come quickly share a command."""

    request: PressRequest
    unanswered_until: float | None
    situation: GoalSituation
    id: str = DeterministicExecutive.id

    def decide(self, goal: GoalSpecV2, context_projection: ContextProjection) -> BrainDecisionV2:
        situation = self.situation
        if self.request.choice:
            executive = DeterministicExecutive(situation.registry, situation.reading_name)
            decision = executive.decide(goal, context_projection)
        else:
            decision = BrainDecisionV2(DecisionKindV2.PROPOSE_EFFECT, "", self._moves())
        if refused := dict(self.request.refused):
            decision = replace(decision, moves=tuple(move for move in decision.moves if move.entity_id not in refused))
        free_at = [(move, self._free_at(move)) for move in decision.moves]
        waits = [instant for _, instant in free_at if instant > situation.snapshot.now]
        waits += filter(None, [self.unanswered_until])
        if not waits:
            return decision
        return replace(
            decision,
            moves=tuple(move for move, instant in free_at if instant <= situation.snapshot.now),
            rationale=decision.rationale or "it waits for an earlier command to take effect",
            look_again_at=min(*waits, decision.look_again_at or math.inf),
        )

    def _moves(self) -> tuple[Move, ...]:
        entities = self.situation.snapshot.entities
        registry = self.situation.registry
        moves = []
        for id, parameters in self.request.targets.items():
            capabilities = registry.capabilities(entities[id]) if id in entities else []
            fitting = [capability for capability in capabilities if not capability.effect_schema.fault(parameters)]
            moves += [Move(id, capability.spec.family, parameters) for capability in fitting[:1]]
        return tuple(moves)

    def _free_at(self, move: Move) -> float:
        device = self.situation.devices.get(move.entity_id)
        sent = device.sent() if device else []
        is_on_its_way = sent and sent[-1].parameters == move.parameters and sent[-1].sent_at >= self.request.at
        return 0 if len(sent) < BURST or is_on_its_way else sent[-BURST].sent_at + BURST_SECONDS
