"""What the model executive remembers of one goal, and how each turn of events changes that. It does no I/O."""

import json
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from engine_sdk import DecisionKindV2, Move, artifact_sha256
from engine_sdk.backoff import pause_after
from hub.brains.model.limits import DailyCallCount
from hub.brains.model.question import ModelAnswer

MAX_PLANS = 16
MAX_RESULTS = 8
FIRST_PAUSE = 10.0
LONGEST_PAUSE = 1800.0

_REMARKS = {
    DecisionKindV2.PROPOSE_EFFECT: "watching what the model's step does",
    DecisionKindV2.CONSULT_SPECIALIST: "the model handed it to a specialist",
    DecisionKindV2.QUERY_WORLD: "the model wants to see more",
    DecisionKindV2.WAIT: "the model advises waiting",
    DecisionKindV2.COMPLETE: "the readings do not bear out the model's claim that it is done",
    DecisionKindV2.ABANDON: "the model advises giving up",
}


class PlannedMove(BaseModel):
    entity_id: str
    family: str
    parameters: dict[str, Any]
    rationale: str

    def move(self) -> Move:
        return Move(self.entity_id, self.family, self.parameters, self.rationale)


class ModelPlan(BaseModel):
    """How the goal is pursued: by these steps, or by this specialist."""

    steps: list[PlannedMove] = []
    specialist_id: str | None = None
    took: float = 0


class Episode(BaseModel):
    """One period in which a goal is unmet. It ends when the goal is met or is no longer in force."""

    began: float
    opening: str
    """What was wrong at first. Its plan is filed under that."""
    wrongs: list[str] = []
    plan: ModelPlan = ModelPlan()
    reused: bool = False
    results: list[str] = []
    rounds: int = 0
    """Answers since what is wrong last changed."""
    ask_at: float = 0
    remark: str = ""
    stuck: bool = False

    def notice(self, wrongs: list[str], now: float) -> None:
        """Note which aims are missed now. Fewer means that the next step is due; a new one also voids the plan."""
        if wrongs == self.wrongs:
            return
        if self.plan.steps and not {*wrongs} <= {*self.wrongs}:
            self.drop_plan("that went too far, or something else changed")
        if not (self.reused and self.plan != ModelPlan()):
            self.rounds = 0
            self.ask_at = now
        self.wrongs = wrongs

    def take(self, answer: ModelAnswer, now: float) -> None:
        remark = _REMARKS[answer.kind]
        kind = answer.kind
        why = answer.rationale.rstrip(". ")
        self._rest(f"{remark}: {why}" if why else remark, now)
        self.stuck = kind in (DecisionKindV2.COMPLETE, DecisionKindV2.ABANDON)
        if move := answer.move:
            step = PlannedMove(
                entity_id=move.entity_id,
                family=move.capability_family,
                parameters=dict(move.parameters),
                rationale=move.rationale,
            )
            self.plan = ModelPlan(
                steps=[*(other for other in self.plan.steps if other.entity_id != step.entity_id), step]
            )
        elif answer.specialist_id:
            self.plan = ModelPlan(specialist_id=answer.specialist_id)
        elif kind is DecisionKindV2.ABANDON:
            self.plan = ModelPlan()
            self.ask_at = now + LONGEST_PAUSE
        self.note(f"you answered {kind}" + (f" {move.entity_id} {json.dumps(move.parameters)}" if move else ""))

    def fail(self, why: str, now: float) -> None:
        self._rest(why, now)
        self.stuck = True
        self.note(why)

    def drop_plan(self, why: str) -> None:
        self.plan = ModelPlan()
        self.reused = False
        self.note(why)

    def note(self, result: str) -> None:
        self.results = [*self.results, result[:300]][-MAX_RESULTS:]

    def _rest(self, remark: str, now: float) -> None:
        self.ask_at = now + pause_after(self.rounds + 1, FIRST_PAUSE, LONGEST_PAUSE)
        self.rounds = self.rounds + 1
        self.remark = remark
        self.reused = False


class ModelMemory(BaseModel):
    """What the model executive remembers of one goal between steps."""

    episode: Episode | None = None
    plans: dict[str, ModelPlan] = {}
    """Those that worked, the most recent last."""
    started: dict[str, str] = {}
    """By entity, the family through which the model set it running."""
    met_at: float | None = None
    spent: DailyCallCount = DailyCallCount()
    rationing: dict[str, Any] = {}

    def begin(self, wrongs: Sequence[str], now: float) -> Episode:
        opening = artifact_sha256(wrongs)[:16]
        self.episode = Episode(began=now, opening=opening, wrongs=list(wrongs), ask_at=now)
        self.met_at = None
        if plan := self.plans.pop(opening, None):  # it is filed again only if it works again
            self.episode.plan = plan
            self.episode.reused = True
            self.episode.ask_at = now + FIRST_PAUSE + 2 * plan.took
            self.episode.remark = "repeating what worked"
        return self.episode

    def end(self, now: float, *, worked: bool) -> None:
        if episode := self.episode:
            cut_short = episode.reused and now < episode.ask_at
            if (worked or cut_short) and (episode.plan.steps or episode.plan.specialist_id):
                took = now - episode.began if worked else episode.plan.took
                filed = [*self.plans.items(), (episode.opening, episode.plan.model_copy(update={"took": took}))]
                self.plans = dict(filed[-MAX_PLANS:])
        self.episode = None
