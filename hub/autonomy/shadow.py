"""How often what a strategy would have done came about anyway, beside three guesses that need no strategy."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from engine_sdk import ConditionV1, WorldSnapshotV2
from hub.goals.evaluation import Evaluation

BUCKET = 1800
AGREES_WITHIN = 2700
PREDICTORS = ("strategy", "do_nothing", "previous_value", "same_hour_of_week")


@dataclass(frozen=True, slots=True)
class ShadowPrediction:
    effect: ConditionV1
    made_at: float
    hour_of_week: int


@dataclass(frozen=True, slots=True)
class PredictionScore:
    """How often a strategy's proposed effects came about without it.

    Time is cut into buckets. For each closed bucket the strategy counts as having predicted that the effect appears.
    """

    open: tuple[ShadowPrediction, ...] = ()
    bucket: int = 0
    """The last one with a forecast."""
    closed: int = 0
    right: Mapping[str, int] = field(default_factory=dict)
    previous: bool = False
    by_hour: Mapping[int, bool] = field(default_factory=dict)

    def forecasting(self, effect: ConditionV1, snapshot: WorldSnapshotV2, hour_of_week: int) -> "PredictionScore":
        bucket = int(snapshot.wall // BUCKET)
        if bucket == self.bucket or Evaluation(snapshot, {}).truth(effect) is not False:
            return self
        return replace(self, open=(*self.open, ShadowPrediction(effect, snapshot.now, hour_of_week)), bucket=bucket)

    def judged(self, snapshot: WorldSnapshotV2) -> "PredictionScore":
        score = self
        for forecast in self.open:
            in_time = snapshot.now < forecast.made_at + AGREES_WITHIN
            if not in_time or Evaluation(snapshot, {}).truth(forecast.effect):
                score = score._closing(forecast, appeared=in_time)
        return score

    @property
    def next_close(self) -> float:
        return min((forecast.made_at + AGREES_WITHIN for forecast in self.open), default=math.inf)

    def _closing(self, forecast: ShadowPrediction, appeared: bool) -> "PredictionScore":
        guesses = (True, False, self.previous, self.by_hour.get(forecast.hour_of_week, False))
        right = {
            name: self.right.get(name, 0) + (guess == appeared) for name, guess in zip(PREDICTORS, guesses, strict=True)
        }
        still_open = tuple(other for other in self.open if other is not forecast)
        by_hour = {**self.by_hour, forecast.hour_of_week: appeared}
        return PredictionScore(still_open, self.bucket, self.closed + 1, right, appeared, by_hour)
