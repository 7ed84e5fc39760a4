"""Keeps moves that come with no prediction inside a goal's constraint.

With nothing to predict from, it starts one entity at a time and measures what that adds. If the constraint
breaks, it stops the last one that is running. What it has measured goes with later starts as their
prediction, so that policy refuses one that would not fit.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from engine_sdk import ContextProjection, Move, SpecialistAdviceV1
from hub.plugins.registry import Capability, Registry

MEASURE_FOR = 30.0  # a reading that has not moved by then is taken not to


def ration(
    moves: Sequence[Move], seen: ContextProjection, registry: Registry, memory: Mapping[str, Any]
) -> SpecialistAdviceV1:
    snapshot = seen.snapshot
    meters = [aim.reading for aim in seen.constraints if aim.value is None]
    levels = [snapshot.number(*key) or 0 for key in meters]
    starts = {
        move.entity_id: found for move in moves if not move.predicted and (found := _starts(move, seen, registry))
    }
    running = {
        id: not start.rests({name: snapshot.value(id, name) for name in start.rest}) for id, start in starts.items()
    }
    adds, trial = _measure(memory, running, levels, snapshot.now)
    if trial and trial["at"] is None and trial["to"] != seen.constraint_holds:
        trial = None  # its move was never made, and is no longer the right one

    def begin(entity_id: str) -> dict[str, Any] | None:
        return {"entity": entity_id, "to": not running[entity_id], "before": levels, "at": None} if meters else None

    stop = {trial["entity"]} if trial and not trial["to"] else set()
    if not seen.constraint_holds and not trial:
        candidates = [id for id in starts if running[id] and id not in seen.blocked]
        stop = set(candidates[-1:] if meters else candidates)
        trial = begin(candidates[-1]) if candidates else None
    rationed = []
    expected = levels
    for move in moves:
        id = move.entity_id
        if id in stop:
            rationed.append(Move(id, move.capability_family, starts[id].rest, "to keep within its constraint"))
        elif id not in starts or running[id] or not meters:
            rationed.append(move)
        elif len(adds.get(id, ())) == len(meters):
            expected = [level + more for level, more in zip(expected, adds[id], strict=True)]
            rationed.append(replace(move, predicted=dict(zip(meters, expected, strict=True))))
        elif trial is None or trial["entity"] == id:
            trial = begin(id) if seen.constraint_holds and id not in seen.blocked else trial
            rationed.append(move)
    measuring = trial is not None and trial["at"] is not None
    return SpecialistAdviceV1(
        tuple(rationed),
        "measuring what the last change did to its constraint" if measuring else "",
        look_again_at=trial["at"] + MEASURE_FOR if trial and measuring else None,
        memory={"adds": adds, "trial": trial},
    )


def _starts(move: Move, seen: ContextProjection, registry: Registry) -> Capability | None:
    entity = seen.snapshot.entities.get(move.entity_id)
    capability = registry.capability(entity, move.capability_family) if entity else None
    return capability if capability and capability.runs(move.parameters) else None


def _measure(
    memory: Mapping[str, Any], running: Mapping[str, bool], levels: list[float], now: float
) -> tuple[dict[str, list[float]], dict[str, Any] | None]:
    """What each entity adds to the constrained readings, and the trial that is still under way."""
    adds = dict(memory.get("adds", {}))
    trial = memory.get("trial")
    if not trial or trial["entity"] not in running or len(trial["before"]) != len(levels):
        return adds, None
    if running[trial["entity"]] != trial["to"]:
        return adds, trial if trial["at"] is None else None
    at = now if trial["at"] is None else trial["at"]
    if levels == trial["before"] and now < at + MEASURE_FOR:
        return adds, trial | {"at": at}
    sign = 1 if trial["to"] else -1
    adds[trial["entity"]] = [sign * (level - before) for level, before in zip(levels, trial["before"], strict=True)]
    return adds, None
