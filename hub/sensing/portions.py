"""Cuts a very large observation into portions, so that taking it in does not hold up the whole hub."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from engine_sdk import AVAILABLE, ObservationV1, TargetObservationV2
from hub.world.world import World

REPORTS_PER_TURN = 1000


def portions_of(observed: TargetObservationV2, world: World) -> list[TargetObservationV2]:
    """Goals step between two portions, so each leaves the world in a state that it really had."""
    if observed.complete:
        news, repeats = _news_and_repeats(observed.observations, world)
        runs = [news, *(repeats[at : at + REPORTS_PER_TURN] for at in range(0, len(repeats), REPORTS_PER_TURN))]
    else:
        runs = list(_between_messages(observed.observations))
    portions = [
        replace(observed, observations=runs[0], events=()),
        *(TargetObservationV2(observed.target_id, observed.revision, observations=run) for run in runs[1:]),
    ]
    portions[-1] = replace(portions[-1], events=observed.events)
    return portions


def _news_and_repeats(
    reports: Sequence[ObservationV1], world: World
) -> tuple[tuple[ObservationV1, ...], tuple[ObservationV1, ...]]:
    """Split reports into those of entities with a changed reading, and those of the other entities.

    A complete observation does not say in which order its readings changed, so all its changes go in at once.
    """
    changed = set()
    for report in reports:
        known = world.reading((report.entity_id, report.property))
        if known is None or known.latest.value != report.value or known.latest.grade is not report.grade:
            changed.add(report.entity_id)
    return (
        tuple(report for report in reports if report.entity_id in changed),
        tuple(report for report in reports if report.entity_id not in changed),
    )


def _between_messages(reports: tuple[ObservationV1, ...]) -> Iterator[tuple[ObservationV1, ...]]:
    start = 0
    end = REPORTS_PER_TURN
    while end < len(reports):
        if _may_part(reports[end - 1], reports[end]):
            yield reports[start:end]
            start = end
            end = end + REPORTS_PER_TURN
        else:
            end += 1
    yield reports[start:]


def _may_part(one: ObservationV1, next_one: ObservationV1) -> bool:
    """Return whether a portion may end between these two reports.

    The readings of one message share an instant. So do all that a bridge takes along as it comes or goes.
    """
    if next_one.observed_at > one.observed_at:
        return True
    return next_one.entity_id != one.entity_id and (
        one.property == next_one.property == AVAILABLE or (one.value is None and next_one.value is None)
    )
