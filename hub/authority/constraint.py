"""A goal's `within`, judged on what the readings would be after a move."""

from collections.abc import Iterator, Mapping, Sequence

from engine_sdk import Aim, ConditionV1, Move, WorldSnapshotV2
from hub.authority.policy import DEFER, Objection
from hub.goals.aims import excess
from hub.goals.evaluation import ConditionTimer, Evaluation


def constraint_objections(
    within: ConditionV1,
    aims: Sequence[Aim],
    snapshot: WorldSnapshotV2,
    timers: Mapping[str, ConditionTimer],
    move: Move,
    lets_go: bool,
) -> Iterator[Objection]:
    """Yield an objection if the move would break the goal's constraint.

    `lets_go` says that the move stops something which the goal had running, or would have.
    """
    after = {**{(move.entity_id, name): value for name, value in move.parameters.items()}, **move.predicted}
    if lets_go or Evaluation(snapshot, timers, after).truth(within):
        return
    present = [excess(aim, snapshot.value(*aim.reading)) for aim in aims]
    predicted = [excess(aim, after.get(aim.reading, snapshot.value(*aim.reading))) for aim in aims]
    if predicted != present and all(then <= now for then, now in zip(predicted, present, strict=True)):
        return  # a move that brings the reading back within its bound is allowed
    yield Objection(DEFER, f"that would not keep within {within.text}")
