"""Fits jobs into the cheapest time that has room for them.

One job alone simply takes its cheapest slots. Where jobs compete for the room, the order in which they choose decides
the cost, so each in turn is tried at every place in that order.
"""

import bisect
import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

CRUMB = 120.0  # seconds. A shorter remainder of a job gets no start of its own: the run before it goes on instead


class PriceSlot(NamedTuple):
    """A stretch of time with one price, and the power that is still free in it."""

    start: float
    end: float
    price: float
    room: float
    """Watts."""


class LoadJob(NamedTuple):
    """The running time that one load still needs, and the window for it."""

    name: str
    watts: float
    seconds: float
    opens: float
    spare_from: float
    """From here to the deadline it runs only if it must, so that there is time to make up for a mishap."""
    deadline: float
    in_one_go: bool = False
    hopeful: bool = False
    """The sun may yet do its work, so of equal slots it takes the latest."""
    begun: bool = False


@dataclass(frozen=True, slots=True)
class LoadSchedule:
    """When each job runs, and what that costs."""

    slots: Sequence[PriceSlot]
    """With the room that the jobs have left."""
    runs: Mapping[str, Sequence[PriceSlot]] = field(default_factory=dict)
    short: frozenset[str] = frozenset()
    """The jobs that do not fit before their deadline."""
    missing: float = 0
    """Seconds that do not fit, or that a job in one go would have after a break. It will not take the break."""
    late: float = 0
    """Seconds of spare time that are used."""
    cost: float = 0

    def including(self, job: LoadJob) -> "LoadSchedule":
        runs = sorted(_take(job, _choices(job, self.slots)))
        left = job.seconds - _length(runs)
        short = left > (CRUMB if runs else 0)
        return LoadSchedule(
            list(_without(self.slots, runs, job.watts)),
            {**self.runs, job.name: runs},
            self.short | {job.name} if short else self.short,
            self.missing + left * short + _after_a_break(job, runs, self.slots),
            self.late + _length(run for run in runs if run.start >= job.spare_from),
            self.cost + job.watts * sum((run.end - run.start) * run.price for run in runs),
        )

    @property
    def penalty(self) -> tuple[float, float, float]:
        return self.missing // 1, self.late // CRUMB, round(self.cost, 3)


def schedule(jobs: Iterable[LoadJob], slots: Sequence[PriceSlot]) -> LoadSchedule:
    """The slots follow each other, and are cut wherever a job's window or spare time begins or ends."""

    @functools.cache
    def in_order(order: tuple[LoadJob, ...]) -> LoadSchedule:
        return in_order(order[:-1]).including(order[-1]) if order else LoadSchedule(slots)

    best: tuple[LoadJob, ...] = ()
    for job in sorted(jobs, key=lambda job: -job.watts) * 2:
        if job in best and not in_order(best).missing:
            break  # a second round is only for making everything fit
        others = tuple(other for other in best if other is not job)
        orders = ((*others[:place], job, *others[place:]) for place in range(len(others), -1, -1))
        best = min(orders, key=lambda order: in_order(order).penalty)
    return in_order(best)


def _choices(job: LoadJob, slots: Sequence[PriceSlot]) -> list[PriceSlot]:
    """The slots that the job may use, the best first."""
    usable = [slot for slot in slots if job.opens <= slot.start < job.deadline and slot.room >= job.watts]
    if job.in_one_go:
        return usable if job.begun else usable[_best_start(job, usable) :]
    early = [slot for slot in usable if slot.start < job.spare_from]
    return sorted(early[::-1] if job.hopeful else early, key=lambda slot: slot.price) + usable[len(early) :]


def _best_start(job: LoadJob, usable: Sequence[PriceSlot]) -> int:
    """Where the cheapest unbroken stretch begins; at the first slot, if there is none."""
    lengths = [0, *itertools.accumulate(slot.end - slot.start for slot in usable)]
    costs = [0, *itertools.accumulate((slot.end - slot.start) * slot.price for slot in usable)]
    stretches = []
    for first, slot in enumerate(usable):
        past = bisect.bisect_left(lengths, lengths[first] + job.seconds - CRUMB, first + 1)
        if past <= len(usable) and usable[past - 1].end - slot.start < lengths[past] - lengths[first] + 1:
            excess = lengths[past] - lengths[first] - job.seconds
            cost = costs[past] - costs[first] - excess * usable[past - 1].price
            stretches.append((max(slot.start + job.seconds, job.spare_from), round(cost, 6), first))
    return min(stretches)[-1] if stretches else 0


def _take(job: LoadJob, choices: Iterable[PriceSlot]) -> Iterator[PriceSlot]:
    left = max(job.seconds, CRUMB)
    for slot in choices:
        yield slot if slot.end - slot.start <= left else slot._replace(end=slot.start + left)
        if (left := left - (slot.end - slot.start)) < CRUMB:
            return


def _after_a_break(job: LoadJob, runs: Sequence[PriceSlot], slots: Sequence[PriceSlot]) -> float:
    if not (job.in_one_go and runs):
        return 0
    ends = (slots[0].start if job.begun else runs[0].start, *(run.end for run in runs))
    return next((_length(runs[index:]) for index, run in enumerate(runs) if run.start > ends[index]), 0)


def _without(slots: Sequence[PriceSlot], runs: Sequence[PriceSlot], watts: float) -> Iterator[PriceSlot]:
    ends = {run.start: run.end for run in runs}
    for slot in slots:
        end = ends.get(slot.start)
        if end is None:
            yield slot
            continue
        yield PriceSlot(slot.start, end, slot.price, slot.room - watts)
        if end < slot.end:
            yield slot._replace(start=end)


def _length(runs: Iterable[PriceSlot]) -> float:
    return sum(run.end - run.start for run in runs)
