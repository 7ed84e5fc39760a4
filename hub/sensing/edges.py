"""Cuts a burst of reports into parts, so that a value which came and went within it is still seen."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from engine_sdk import AVAILABLE, ReadingKey, TargetObservationV2, Value
from hub.world.world import World

MAX_PARTS = 500  # of one observation; the rest of a longer burst is taken in as one


def parts_of(
    observed: TargetObservationV2, matters: Callable[[ReadingKey], object], world: World
) -> list[TargetObservationV2]:
    """Split an observation so that no part has more than one message that changes a reading which `matters`."""
    cuts = list(_cuts(observed, matters, world))
    if not cuts:
        return [observed]
    reports = observed.observations
    first = replace(observed, observations=reports[: cuts[0]], events=())
    later = [
        TargetObservationV2(observed.target_id, observed.revision, observations=reports[start:end])
        for start, end in zip(cuts, [*cuts[1:], None], strict=True)
    ]
    return [first, *later[:-1], replace(later[-1], events=observed.events)]


def _cuts(observed: TargetObservationV2, matters: Callable[[ReadingKey], object], world: World) -> Iterator[int]:
    values: dict[ReadingKey, Value] = {}
    changed: set[ReadingKey] = set()
    changed_at = 0.0
    parts = 1
    for index, report in enumerate(observed.observations):
        key = report.entity_id, report.property
        if not matters(key):
            continue
        known = world.reading(key)
        if report.value == values.get(key, known.latest.value if known else None):
            continue
        # The readings of one message share an instant, and stay together.
        next_message = report.observed_at > changed_at and not (report.replayed or observed.complete)
        if changed and (key in changed or next_message or (report.property == AVAILABLE and report.value is False)):
            yield index
            changed.clear()
            if (parts := parts + 1) == MAX_PARTS:
                return
        values[key] = report.value
        changed_at = report.observed_at
        changed.add(key)
