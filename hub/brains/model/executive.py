"""The model executive: a model chooses how to meet an unmet goal, and the rules do all that must not wait.

| The goal | Decided by |
|---|---|
| is met, outside its guard, short of evidence or over its constraint | the rules |
| has a priority above 0, latches, is urgent, or starts on an event | the rules |
| rests on a reading that its mandate does not let a model see | the rules |
| needs something stopped | the rules, and then the model if it is still unmet |
| is unmet in a way that a plan has mended before | that plan |
| is otherwise unmet | the model |

`decide` never waits. It begins a call and says so, and the goal is woken to collect the answer.
"""

import json
import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from engine_sdk import BrainDecisionV2, ContextProjection, DecisionKindV2, GoalSpecV2, Move, PrivacyClass
from hub.brains.executive import DeterministicExecutive
from hub.brains.model.calls import ModelCalls
from hub.brains.model.memory import MAX_RESULTS, Episode, ModelMemory, ModelPlan
from hub.brains.model.projection import Projector, missed
from hub.brains.model.question import ModelAnswer
from hub.brains.rationing import ration
from hub.plugins.registry import Capability, Registry
from hub.words import phrase
from hub.world.layout import Layout

MODEL = "engine.model"
CALLS_PER_DAY = 100  # for a goal that sets no budget
RUN_ON = 120.0  # once a goal that no specialist knows is met, so that what was started for it does not chatter


@dataclass
class ModelExecutive:
    registry: Registry
    layout: Layout
    calls: ModelCalls
    granted: Callable[[str], Collection[PrivacyClass]]
    """By goal, the privacy classes in its mandate."""
    id: str = DeterministicExecutive.id
    """A decision that the model had a hand in is signed as a specialist's is, and wound down as one."""

    def decide(self, goal: GoalSpecV2, context_projection: ContextProjection) -> BrainDecisionV2:
        return _ModelStep(self, goal, context_projection).decide()


class _ModelStep:
    """One step of the model executive for one goal: it repeats a plan, asks the model, or acts on its answer."""

    def __init__(self, executive: ModelExecutive, goal: GoalSpecV2, seen: ContextProjection) -> None:
        self.goal = goal
        self.seen = seen
        self.snapshot = seen.snapshot
        self.now = seen.snapshot.now
        self.registry = executive.registry
        self.layout = executive.layout
        self.calls = executive.calls
        self.projector = Projector(self.registry, self.layout)
        self.granted = executive.granted(goal.id)
        self.memory = ModelMemory.model_validate(seen.memory.get(MODEL, {}))

    def decide(self) -> BrainDecisionV2:
        seen = self.seen
        if seen.ending and seen.effect is not self.goal.effect:
            return self._rules()  # it follows the turn of the effect that is in force, and must not undo that
        decision = self._pursue() if self._is_for_the_model() else self._leave_to_the_rules()
        kept = self.memory.model_dump(mode="json", exclude_defaults=True)
        others = {key: value for key, value in decision.memory.items() if key != MODEL}
        return replace(decision, memory=others | ({MODEL: kept} if kept else {}))

    def _rules(self, only: str | None = None) -> BrainDecisionV2:
        return DeterministicExecutive(self.registry, self.layout.reading_name, only).decide(self.goal, self.seen)

    def _is_for_the_model(self) -> bool:
        goal = self.goal
        seen = self.seen
        if seen.effect is not goal.effect or seen.ending or self._is_met() or seen.blocked >= {*seen.effect.entity_ids}:
            return False
        guard = (self.snapshot.spec(*key) for key in (goal.when.reads() if goal.when else ()))
        if goal.priority > 0 or goal.latch or goal.urgent or any(spec and spec.event for spec in guard):
            return False
        reads = (*seen.effect.condition.reads(), *(goal.within.reads() if goal.within else ()))
        return all(self.projector.may_show(key, self.granted) for key in reads)

    def _is_met(self) -> bool:
        """Return whether the goal is met, or will be once its condition has held for long enough."""
        return self.seen.effect_holds or (bool(self.seen.aims) and not any(missed(self.seen)))

    def _leave_to_the_rules(self) -> BrainDecisionV2:
        memory = self.memory
        seen = self.seen
        own = self.seen.effect is self.goal.effect
        self.calls.withdraw(self.goal.id)
        if episode := memory.episode:
            made = all(self._is_so(step.move()) for step in episode.plan.steps)
            memory.end(self.now, worked=own and made and seen.effect_holds and seen.constraint_holds)
        if undoing := self._undoing():
            return undoing
        decision = self._rules()
        theirs = {move.entity_id for move in decision.moves}
        stops = [move for move in self._stops() if move.entity_id not in theirs]
        for move in (*decision.moves, *filter(self._is_so, stops)):
            memory.started.pop(move.entity_id, None)
        if own and not seen.ending:
            if decision.specialist_id or not memory.started:
                return decision  # a specialist knows whether it must run on
            memory.met_at = memory.met_at or self.now
            if self.now < memory.met_at + RUN_ON:
                return _amended(decision, decision.moves, memory.met_at + RUN_ON)
        return _amended(decision, (*decision.moves, *stops))

    def _pursue(self) -> BrainDecisionV2:
        wrongs = [f"{' '.join(aim.reading)} {how}" for aim, how in missed(self.seen)]
        wrongs += (f"{id} blocked" for id in sorted(self.seen.blocked))
        episode = self.memory.episode or self.memory.begin(wrongs, self.now)
        episode.notice(wrongs, self.now)
        if not self.seen.constraint_holds and episode.plan.specialist_id != DeterministicExecutive.id:
            episode.drop_plan("the goal's constraint was broken")
            episode.plan = ModelPlan(specialist_id=DeterministicExecutive.id)
        about = self.goal.version, episode.began, *wrongs
        if isinstance(outcome := self.calls.collect(self.goal.id, about), ModelAnswer):
            if (move := outcome.move) and not episode.plan.steps:
                self.calls.announce(self.goal.id, f"{self.layout.name(move.entity_id)} to {phrase(move.parameters)}")
            episode.take(outcome, self.now)
        elif outcome:
            episode.fail(str(outcome), self.now)
        if decision := self._undoing() or self._by_specialist(episode):
            self.calls.withdraw(self.goal.id)
            return decision
        return self._stopping(episode) or self._by_model(episode, about)

    def _undoing(self) -> BrainDecisionV2 | None:
        """Over its constraint, the goal first stops what the model started. No specialist has a measure of that."""
        if self.seen.constraint_holds:
            return None
        stops = [move for move in self._stops() if move.entity_id not in self.seen.blocked and not self._is_so(move)]
        return _amended(BrainDecisionV2(DecisionKindV2.WAIT, memory=self.seen.memory), stops) if stops else None

    def _by_specialist(self, episode: Episode) -> BrainDecisionV2 | None:
        """Return the decision of the specialist that the model chose, if that still has the goal.

        It keeps the goal while it makes progress, and after that until the model is due again.
        """
        if (chosen := episode.plan.specialist_id) is None:
            return None
        decision = self._rules(None if chosen == DeterministicExecutive.id else chosen)
        if decision.stuck and self.seen.constraint_holds and self.now >= episode.ask_at:
            episode.drop_plan(f"{chosen} could not do it")
            return None
        for move in decision.moves:
            self.memory.started.pop(move.entity_id, None)
        due = episode.ask_at if decision.stuck and self.now < episode.ask_at else math.inf
        return _amended(decision, decision.moves, due)

    def _stopping(self, episode: Episode) -> BrainDecisionV2 | None:
        """The stops that the rules would make, of what the model has no word on."""
        left_alone = {*self.seen.blocked, *(step.entity_id for step in episode.plan.steps)}
        decision = self._rules()
        wanted = (*decision.moves, *(() if decision.specialist_id else self._stops()))
        stops = {move.entity_id: move for move in wanted if move.entity_id not in left_alone and self._rests(move)}
        if all(map(self._is_so, stops.values())):
            return None
        return _amended(replace(decision, memory=self.seen.memory), [*stops.values()])

    def _by_model(self, episode: Episode, about: tuple[object, ...]) -> BrainDecisionV2:
        remark = episode.remark
        stuck = episode.stuck
        again_at = episode.ask_at
        if self.calls.is_under_way(self.goal.id):
            remark = "asking the model"
            stuck = False
            again_at = math.inf
        elif self.now >= episode.ask_at:
            remark, stuck, again_at = self._ask(episode, about)
        moves = tuple(step.move() for step in episode.plan.steps)
        self.memory.started |= {move.entity_id: move.capability_family for move in moves if self._is_a_means(move)}
        if self.goal.within:
            rationed = ration(moves, self.seen, self.registry, self.memory.rationing)
            moves = rationed.moves
            self.memory.rationing = dict(rationed.memory)
            again_at = min(again_at, rationed.look_again_at or math.inf)
        decision = BrainDecisionV2(DecisionKindV2.WAIT, remark, (), stuck, None, self.seen.memory, MODEL)
        return _amended(decision, moves, again_at)

    def _ask(self, episode: Episode, about: tuple[object, ...]) -> tuple[str, bool, float]:
        """The remark, whether the goal is stuck, and when to look again."""
        goal = self.goal
        memory = self.memory
        budget = CALLS_PER_DAY if goal.brain_calls_per_day is None else goal.brain_calls_per_day
        if revives_at := memory.spent.revives_at(budget, self.now):
            return f"its budget of {budget} brain calls a day is spent", True, revives_at
        if bar := self.calls.barred():
            return bar[0], True, bar[1]
        if not self.calls.has_room_for(goal.id):
            return "waiting its turn to ask the model", False, math.inf
        results = [*episode.results, *self._results(episode)]
        self.calls.begin(goal.id, about, self.projector.question(goal, self.seen, self.granted, results))
        memory.spent = memory.spent.with_one_more(self.now)
        return "asking the model", False, math.inf

    def _results(self, episode: Episode) -> Iterator[str]:
        for step in episode.plan.steps[-MAX_RESULTS:]:
            if all(self.projector.may_show((step.entity_id, name), self.granted) for name in step.parameters):
                fate = "is in effect, and the goal is still not met" if self._is_so(step.move()) else "is not in effect"
                yield f"{step.entity_id} {json.dumps(step.parameters)} {fate}"

    def _stops(self) -> Iterator[Move]:
        for id, family in self.memory.started.items():
            if id in self.seen.effect.entity_ids and (capability := self._capability(id, family)):
                yield Move(id, family, capability.rest, "no longer wanted", needed=False)

    def _is_a_means(self, move: Move) -> bool:
        """Return whether the move starts a device in order to change another reading, and is not itself an aim."""
        capability = self._capability(move.entity_id, move.capability_family)
        aimed_at = any(aim.reading[0] == move.entity_id and aim.reading[1] in move.parameters for aim in self.seen.aims)
        return capability is not None and capability.runs(move.parameters) and not aimed_at

    def _rests(self, move: Move) -> bool:
        capability = self._capability(move.entity_id, move.capability_family)
        return capability is not None and capability.rests(move.parameters)

    def _capability(self, entity_id: str, family: str) -> Capability | None:
        entity = self.snapshot.entities.get(entity_id)
        return self.registry.capability(entity, family) if entity else None

    def _is_so(self, move: Move) -> bool:
        return all(
            (spec := self.snapshot.spec(move.entity_id, name))
            and spec.same(self.snapshot.value(move.entity_id, name), to)
            for name, to in move.parameters.items()
        )


def _amended(decision: BrainDecisionV2, moves: Sequence[Move], again_at: float = math.inf) -> BrainDecisionV2:
    kind = DecisionKindV2.PROPOSE_EFFECT if moves else DecisionKindV2.WAIT
    again_at = min(again_at, decision.look_again_at or math.inf)
    return replace(decision, kind=kind, moves=tuple(moves), look_again_at=again_at if again_at < math.inf else None)
