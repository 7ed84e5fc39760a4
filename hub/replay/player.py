"""Moves a past world through history, and steps each goal whenever the Heart would have."""

import asyncio
import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from engine_sdk import AVAILABLE, ContractError, ObservationV1, ReadingKey, Recomputer
from hub.goals.aims import thresholds
from hub.goals.compiler import needed_for
from hub.goals.schedules import ScheduleEntry, turns_around
from hub.plugins.hosted import PluginFault
from hub.replay.rehearsal import Rehearsal
from hub.runtime import SETTLE_FOR, Runtime
from hub.store.history import Point
from hub.world.past import PastWorld
from hub.world.scope import scope_of
from hub.world.setters import as_read

MAX_LOOKS = 200_000  # of all goals together
MAX_POINTS = 2_000_000
MAX_SECONDS = 240  # a slow machine still answers before the command line gives up
_SOONEST = 0.001  # a look that asks for the same instant again still moves time on
_SAME_INSTANT = 0.0015  # a point has been rounded to a millisecond if it was on disk
_POINTS_PER_TURN = 200  # then the goals that are being kept get their turn


@dataclass
class CoarseHistory:
    """Stretches in which a reading's history is too coarse to say what the goal would have done."""

    first: float
    last: float
    count: int = 0


@dataclass
class HistoryDoubts:
    averaged: dict[ReadingKey, CoarseHistory] = field(default_factory=dict)
    """Its low or high would have been judged otherwise than its mean."""
    thinned: dict[ReadingKey, CoarseHistory] = field(default_factory=dict)
    """Changes were left out."""


class ValueSchedule(NamedTuple):
    """A house value follows it until history has a value of its own."""

    entries: Sequence[ScheduleEntry]
    is_new: bool
    """It is not active yet, so what was recorded of the value does not count."""


class HistoryPlayer:
    """Plays history to all goals together, so that it is read only once. Instants are POSIX seconds."""

    def __init__(
        self,
        runtime: Runtime,
        world: PastWorld,
        rehearsals: Sequence[Rehearsal],
        schedules: Mapping[ReadingKey, ValueSchedule],
    ) -> None:
        self.schedules = schedules
        self._scheduled: dict[ReadingKey, float] = {}
        """For each value that follows its schedule, the next turn."""
        self._runtime = runtime
        self.world = world
        self._rehearsals = rehearsals
        self._thresholds = thresholds(rehearsal.goal for rehearsal in rehearsals)
        self._readers: defaultdict[ReadingKey, list[int]] = defaultdict(list)
        for index, rehearsal in enumerate(rehearsals):
            for key in rehearsal.scope.watched:
                self._readers[key].append(index)
        self.deciding = [scope_of(world, needed_for(rehearsal.deciding), ()).inputs for rehearsal in rehearsals]
        """For each goal, the readings on which its turns depend."""
        self.doubts = [HistoryDoubts() for _ in rehearsals]
        self.gaps: list[tuple[float, float]] = []
        self.first_known: dict[ReadingKey, float] = {}
        self.computed: dict[str, float] = {}
        """For each entity whose past its provider works out, when its readings next turn."""
        self._now = 0.0
        self._off_until = 0.0
        self._due: defaultdict[int, list[ObservationV1]] = defaultdict(list)
        """The goals to step at this instant, with their events."""
        self._means: list[tuple[ReadingKey, Point]] = []
        self._timers: list[tuple[float, int]] = []
        self._points = 0
        self._ends_by = runtime.clock.now() + MAX_SECONDS

    async def play(self, since: float, until: float) -> float:
        """Play history, and return the time reached. That is short of `until` if it met a limit."""
        self._now = since
        keys = {
            as_read(key)
            for rehearsal in self._rehearsals
            for key in (*rehearsal.scope.visible, *rehearsal.scope.watched)
        }
        for entity_id in {id for id, _ in keys}:
            self._compute(entity_id)
        recorded = {key for key in keys if key[0] in self.world.layout.entities and key[0] not in self.computed}
        for key in keys & self.schedules.keys():
            self._follow_schedule(key)
        recorded -= {key for key, schedule in self.schedules.items() if schedule.is_new}
        for key, point in (await self._runtime.history.values_at(recorded, since)).items():
            if not self._is_event(key):
                self._put(key, point)
        self._wake(range(len(self._rehearsals)))
        async for changed, point in self._runtime.history.changes(recorded, since, until):
            if point.at > self._now + _SAME_INSTANT and not await self._run_until(point.at):
                return self._now
            if changed:
                self._take(changed, point)
            else:
                self._go_down(recorded, min(point.gap_until or until, until))
            self._points += 1
            if self._points % _POINTS_PER_TURN == 0:
                await asyncio.sleep(0)
        if await self._run_until(until):
            await self._step_due()
        return self._now

    async def _run_until(self, end: float) -> bool:
        """Finish this instant, and take the timers before the next one."""
        while self._now < end:
            await self._step_due()
            if self._is_past_a_limit():
                return False
            timer = self._timers[0][0] if self._timers else math.inf
            soonest = min(timer, *self.computed.values(), *self._scheduled.values(), end)
            self._now = min(max(soonest, self._now + _SOONEST, self._off_until), end)
            for entity_id in [id for id, turns_at in self.computed.items() if turns_at <= self._now]:
                self._compute(entity_id)
            for key in [key for key, turns_at in self._scheduled.items() if turns_at <= self._now]:
                self._follow_schedule(key)
            while self._timers and self._timers[0][0] <= self._now:
                at, index = heapq.heappop(self._timers)
                if at == self._rehearsals[index].again_at:
                    self._wake([index])
        return True

    def _is_past_a_limit(self) -> bool:
        looks = sum(rehearsal.looks for rehearsal in self._rehearsals)
        return looks > MAX_LOOKS or self._points > MAX_POINTS or self._runtime.clock.now() > self._ends_by

    async def _step_due(self) -> None:
        if self._now < self._off_until:
            return
        means = self._means
        self._means = []
        for key, mean in means:
            await self._weigh(key, mean)
        due = self._due
        self._due = defaultdict(list)
        for index, events in due.items():
            rehearsal = self._rehearsals[index]
            asked_for = rehearsal.again_at
            rehearsal.step(self._now, events)
            if rehearsal.again_at < math.inf and (rehearsal.again_at != asked_for or asked_for <= self._now):
                heapq.heappush(self._timers, (rehearsal.again_at, index))
            await asyncio.sleep(0)

    def _take(self, key: ReadingKey, point: Point) -> None:
        readers = self._readers.get(key, ())
        is_event = self._is_event(key)
        if is_event:
            for index in readers:
                self._due[index].append(ObservationV1(*key, point.value, self._now))
        else:
            self._put(key, point)
            self._wake(readers)
        if point.high is not None and not is_event:
            self._means.append((key, point))
        elif point.left_out or point.high is not None:
            for index in self._decided_by(key):
                _add(self.doubts[index].thinned, key, self._now, point.left_out or 1)

    def _put(self, key: ReadingKey, point: Point) -> None:
        self.world.put(key, point.value, self._now)
        self._scheduled.pop(key, None)
        if point.value is not None and key[1] != AVAILABLE:
            self.first_known.setdefault(key, self._now)

    async def _weigh(self, key: ReadingKey, mean: Point) -> None:
        for index in self._decided_by(key):
            judgements = []
            for value in mean.low, mean.high, mean.value:
                self.world.put(key, value, self._now)
                judgements.append(self._rehearsals[index].judgement(self._now))
            if not judgements[0] == judgements[1] == judgements[2]:
                _add(self.doubts[index].averaged, key, self._now, 1)
            await asyncio.sleep(0)

    def _go_down(self, recorded: Iterable[ReadingKey], until: float) -> None:
        """The goals' timers run on, as they do through a real restart."""
        self.gaps.append((self._now, until))
        self._off_until = until
        self._means = []
        for key in recorded:
            self.world.forget(key)
        for index, rehearsal in enumerate(self._rehearsals):
            rehearsal.settling_until = until + SETTLE_FOR
            rehearsal.again_at = until
            heapq.heappush(self._timers, (until, index))

    def _compute(self, entity_id: str) -> None:
        entity = self.world.layout.entities.get(entity_id)
        hosted, provider = self._runtime.registry.providers.get(entity.target_id if entity else "", (None, None))
        self.computed.pop(entity_id, None)
        if hosted is None or not isinstance(provider, Recomputer):
            return
        try:
            found = hosted.call(provider.readings_at, entity_id, self._now, self._thresholds)
        except (ContractError, PluginFault):
            return
        if found is None:
            return
        values, self.computed[entity_id] = found
        self._points += len(values)
        for name, value in values.items():
            key = entity_id, name
            if (last := self.world.reading(key)) is None or last.latest.value != value:
                self._wake(self._readers.get(key, ()))
            self._put(key, Point(self._now, value))

    def _follow_schedule(self, key: ReadingKey) -> None:
        turn, upcoming = turns_around(self.schedules[key].entries, self._now, self._runtime.clock.zone)
        self.world.put(key, turn.value, self._now)
        self._scheduled[key] = upcoming.wall
        self._wake(self._readers.get(key, ()))

    def _wake(self, indexes: Iterable[int]) -> None:
        for index in indexes:
            self._due.setdefault(index, [])

    def _decided_by(self, key: ReadingKey) -> list[int]:
        return [index for index in self._readers.get(key, ()) if key in self.deciding[index]]

    def _is_event(self, key: ReadingKey) -> bool:
        return (spec := self.world.spec(key)) is not None and spec.event


def _add(doubts: dict[ReadingKey, CoarseHistory], key: ReadingKey, at: float, count: int) -> None:
    doubt = doubts.setdefault(key, CoarseHistory(at, at))
    doubt.last = at
    doubt.count += count
