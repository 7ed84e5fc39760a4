"""What readings were: thinned in memory, written in batches, thinned again with age.

A number that changes often becomes one point for five minutes: its mean, low and high. Any other value keeps
its changes. A reading that does not change writes nothing. Callers speak in wall time; `history_time` says what is
stored in its place.
"""

import asyncio
import itertools
import json
import math
from collections import deque
from collections.abc import AsyncIterator, Collection, Mapping
from dataclasses import dataclass, replace

import aiosqlite

from engine_sdk import Clock, ReadingKey, Value
from hub.clock.timeline import JUMP
from hub.store.history_time import HistoryTime, TimeCorrection
from hub.store.store import HUB_RECORDS, Store
from hub.store.thinning import STAGES, thin_day
from hub.words import DAY

BUCKET = 300
FLUSH_EVERY = 900
MAX_CHANGES_PER_FLUSH = 60  # of one reading; past this its newest change replaces the one before
KEEP = 400 * DAY
MAX_SAMPLES = 24
MAX_READ = 20_000
READINGS_PER_TURN = 2000

_KIND = "history"
_COMPLETE_UNTIL = "history_until"  # beside the clock's anchor, so that the two share a page
_TICK = 0.002  # between two points of one reading, so that they differ when rounded to milliseconds
_CLOCK_IS_SET_WITHIN = 900  # of a start
_PAGE = 2000
_REACHES = (3600, DAY, 16 * DAY, math.inf)  # rows are ordered by time alone, so a search goes no further than it must
_AMONG = "+series IN (SELECT value FROM json_each(?))"  # the plus keeps it to one pass in order of time
_INSERT = """INSERT OR REPLACE INTO history
             VALUES (?, (SELECT id FROM series WHERE entity = ? AND property = ?), ?, ?, ?)"""


@dataclass(slots=True)
class Point:
    at: float
    value: Value
    low: float | None = None
    high: float | None = None
    count: int = 1
    samples: tuple[tuple[float, float], ...] = ()
    """What a mean that is still in memory was made of, if that is little."""
    newest: tuple[float, float] | None = None
    """The last time and value of a mean that is still in memory."""
    left_out: int = 0
    """How many changes just before this one were not kept."""
    gap_until: float | None = None
    """The hub recorded nothing from this point until then."""


class History:
    """Records readings and reads them back, from memory and the store alike."""

    def __init__(self, store: Store, clock: Clock, time: HistoryTime, thinned_until: list[int]) -> None:
        self._store = store
        self._clock = clock
        self._time = time
        self._thinned_until = thinned_until
        """For each stage, the first day that has not been through it."""
        self._unwritten: dict[ReadingKey, list[Point]] = {}
        self._unwritten_since = math.inf
        self._written_means: dict[ReadingKey, Point] = {}
        """Means that are their reading's last row. If nothing follows one, its newest value must."""
        self._latest = 0.0
        """No new point is stored under an earlier time."""
        self._started = 0.0
        self._lead = clock.wall() - clock.now()
        self._clock_is_set_by = clock.now() + _CLOCK_IS_SET_WITHIN if clock.trusted() else math.inf
        self._moves = 0

    @classmethod
    async def open(cls, store: Store, clock: Clock) -> "History":
        """The time since the last hub's record ends becomes a gap."""
        time = await store.get(_KIND, "time", HistoryTime) or HistoryTime()
        thinned_until = await store.get(_KIND, "thinned_until", list[int])
        if thinned_until is None:  # what format 1 has thinned already stays as it is
            hourly_until = await store.get(_KIND, "hourly_until", int) or 0
            today = int(clock.wall()) // DAY * DAY if hourly_until else 0
            thinned_until = [today] * (len(STAGES) - 1) + [min(hourly_until, today)]
        history = cls(store, clock, time, thinned_until)
        reached = await store.get(HUB_RECORDS, _COMPLETE_UNTIL, float)
        if reached is None:  # a new store, or one of format 1
            reached = await history._one("SELECT max(at) / 1000.0 FROM history WHERE at <= ?", clock.wall() * 1000)
        if reached is not None:
            history._go_on(reached + _TICK, clock.wall(), downtime=True)
        history._started = history._latest = history._stamp(clock.wall())
        return history

    def follow_clock(self, wall: float, now: float) -> None:
        """Call it before `record`, with the wall time and the hub's instant."""
        if abs(wall - now - self._lead) < JUMP:
            return
        reached = self._stamp(now + self._lead)
        self._lead = wall - now
        self._go_on(reached + _TICK, wall + _TICK, downtime=False, being_set=now < self._clock_is_set_by)
        self._clock_is_set_by = -math.inf

    def record(self, key: ReadingKey, at: float, value: Value, fine: bool = False, exact: bool = False) -> None:
        """A `fine` number also keeps its latest values until they are written. An `exact` one is not averaged."""
        at = self._latest = max(at + self._time.ahead, self._latest)
        if (points := self._unwritten.get(key)) is None:
            points = self._unwritten[key] = []
            self._unwritten_since = min(self._unwritten_since, at)
        last = points[-1] if points else self._written_means.pop(key, None)
        if last:
            at = max(at, (last.newest[0] if last.newest else last.at) + _TICK)
        if isinstance(value, int | float) and not isinstance(value, bool):
            value = float(value)
            if points and last and not exact and isinstance(last.value, float) and last.at // BUCKET == at // BUCKET:
                if fine:
                    earlier = last.samples or ((last.at, last.value),)
                    last.samples = (*earlier, (at, value)) if last.count < MAX_SAMPLES else ()
                last.low = min(value, last.value if last.low is None else last.low)
                last.high = max(value, last.value if last.high is None else last.high)
                last.count += 1
                last.value += (value - last.value) / last.count
                last.newest = at, value
                return
        if last and last.newest and at - last.newest[0] > BUCKET:
            points.append(Point(*last.newest))
        left_out = points.pop().left_out + 1 if len(points) >= MAX_CHANGES_PER_FLUSH else 0
        points.append(Point(at, value, left_out=left_out))

    def flush(self, *, whole: bool = False) -> None:
        """Hand what has gathered to the store. `whole` is for when no other flush may follow."""
        self._follow_clock()
        unwritten = self._unwritten
        self._unwritten = {}
        self._unwritten_since = math.inf
        means = {key: points[-1] for key, points in unwritten.items() if points[-1].newest}
        for key, mean in (self._written_means | (means if whole else {})).items():
            unwritten.setdefault(key, []).extend(_rest_of(mean))
        self._written_means = {} if whole else means
        self._hand_over(unwritten)

    async def flush_most(self) -> None:
        """In a large house, hand over a part on each turn of the loop, so that little is left for `flush`."""
        for _ in range(len(self._unwritten) // READINGS_PER_TURN):
            self._follow_clock()
            keys = list(itertools.islice(self._unwritten, READINGS_PER_TURN))
            part = {key: self._unwritten.pop(key) for key in keys}
            self._written_means |= {key: points[-1] for key, points in part.items() if points[-1].newest}
            self._hand_over(part)
            await asyncio.sleep(0)

    def _hand_over(self, unwritten: Mapping[ReadingKey, list[Point]]) -> None:
        if not unwritten:
            return
        rows = [
            (round(point.at * 1000), *key, _rounded(point.value), *_range_of(point))
            for key, points in unwritten.items()
            for point in points
        ]
        rows.sort(key=lambda row: row[0])
        self._store.execute("INSERT OR IGNORE INTO series (entity, property) VALUES (?, ?)", list(unwritten))
        self._store.execute(_INSERT, rows)
        self._latest = max(self._latest, rows[-1][0] / 1000 + _TICK)

    def note_progress(self) -> None:
        """Along with a write that is made anyway, say how far the record goes. A gap begins there after a kill."""
        self._store.put(HUB_RECORDS, _COMPLETE_UNTIL, min(self._unwritten_since, self._follow_clock()))

    async def thin(self) -> None:
        """Thin each day that has aged, and delete the oldest. An idle hub leaves that until it writes anyway."""
        if not self._unwritten:
            return
        now = self._follow_clock()
        moves = self._moves
        for index, stage in enumerate(STAGES):
            until = int(self._time.before(now, stage.age)) // DAY * DAY
            if self._thinned_until[index] >= until:
                continue
            while (day := await self._first_day(self._thinned_until[index], until)) is not None:
                if not await thin_day(self._store, day, stage, lambda: self._moves == moves):
                    return
                self._thinned_until[index] = day + DAY
            if self._moves != moves:
                return
            if stage is STAGES[-1]:
                self._store.execute("DELETE FROM history WHERE at <= ?", [(self._time.before(now, KEEP) * 1000,)])
            self._thinned_until[index] = until
            self._store.put(_KIND, "thinned_until", self._thinned_until)

    async def read(
        self, key: ReadingKey, since: float, until: float, limit: int = MAX_READ, *, fine: bool = False
    ) -> list[Point]:
        """The newest points in the span, oldest first. `fine` takes recent means apart again where it can."""
        since, until = self._stored_span(since, until)
        ahead = self._time.ahead
        in_memory = [point for point in self._in_memory(key, fine) if since <= point.at <= until]
        async with self._store.reading() as reader:
            rows = await reader.execute_fetchall(
                """SELECT at, value, low, high FROM history
                   WHERE series = (SELECT id FROM series WHERE entity = ? AND property = ?) AND at BETWEEN ? AND ?
                   ORDER BY at DESC LIMIT ?""",
                (*key, since * 1000, until * 1000, limit),
            )
        gaps = self._gaps(since, until)
        points = sorted([*(_point(*row) for row in rows), *gaps, *in_memory], key=lambda point: point.at)[-limit:]
        for point in points:
            point.at -= ahead
        return points

    async def values_at(self, keys: Collection[ReadingKey], wall: float) -> dict[ReadingKey, Point]:
        """The last point of each reading before that time. None outlasts a gap."""
        self._follow_clock()
        at = wall + self._time.ahead
        started = max((gap.since for gap in self._time.gaps if gap.downtime and gap.since < at), default=0)
        recent = {key: point for key in keys for point in self._in_memory(key, fine=True) if started <= point.at < at}
        found: dict[ReadingKey, Point] = {}
        async with self._store.reading() as reader:
            missing = await _series_of(reader, [key for key in keys if key not in recent])
            for reach in _REACHES:
                since = max(started, at - reach)
                rows = await reader.execute_fetchall(
                    f"""SELECT series, max(at), value, low, high FROM history
                        WHERE at >= ? AND at < ? AND {_AMONG} GROUP BY series""",
                    (since * 1000, at * 1000, json.dumps(list(missing))),
                )
                found |= {missing.pop(id): _point(*row) for id, *row in rows}
                if not missing or since == started:
                    break
        return found | recent

    async def changes(
        self, keys: Collection[ReadingKey], since: float, until: float
    ) -> AsyncIterator[tuple[ReadingKey | None, Point]]:
        """Every point in the span, oldest first and a page at a time. A gap comes with no reading."""
        since, until = self._stored_span(since, until)
        ahead = self._time.ahead
        unwritten = {key: points for key in keys if (points := self._in_memory(key, fine=True))}
        others: list[tuple[ReadingKey | None, Point]] = [(None, gap) for gap in self._gaps(since, until)]
        others += ((key, point) for key, points in unwritten.items() for point in points if since <= point.at <= until)
        waiting = deque(sorted(others, key=lambda pair: pair[1].at))
        # What was in memory may be written meanwhile, and must not come twice.
        written_until = {key: points[0].at - _TICK / 2 for key, points in unwritten.items()}
        async for key, point in self._written(keys, since, until):
            while waiting and waiting[0][1].at <= point.at:
                yield _earlier(*waiting.popleft(), ahead)
            if point.at < written_until.get(key, math.inf):
                yield _earlier(key, point, ahead)
        for pair in waiting:
            yield _earlier(*pair, ahead)

    async def begins(self) -> float | None:
        """The time of the oldest point."""
        oldest = self._unwritten_since
        oldest = await self._one("SELECT min(at) / 1000.0 FROM history WHERE at >= ?", 0) or oldest
        return None if oldest == math.inf else oldest - self._time.ahead

    async def _written(
        self, keys: Collection[ReadingKey], since: float, until: float
    ) -> AsyncIterator[tuple[ReadingKey, Point]]:
        after = (math.ceil(since * 1000), -1)
        series = None
        while True:
            async with self._store.reading() as reader:  # not held between pages, where it would hold up checkpoints
                series = series or await _series_of(reader, keys)
                if not series:
                    return
                query = f"""SELECT * FROM history WHERE (at, series) > (?, ?) AND at <= ? AND {_AMONG}
                            ORDER BY at, series LIMIT ?"""
                values = *after, until * 1000, json.dumps(list(series)), _PAGE
                rows = list(await reader.execute_fetchall(query, values))
            for at, id, *rest in rows:
                yield series[id], _point(at, *rest)
            if len(rows) < _PAGE:
                return
            after = rows[-1][0], rows[-1][1]

    def _stored_span(self, since: float, until: float) -> tuple[float, float]:
        now = self._follow_clock()
        ahead = self._time.ahead
        if until >= self._clock.wall() - JUMP:  # up to now, which a point may have passed by a moment
            return since + ahead, max(until + ahead, now) + JUMP
        return since + ahead, until + ahead

    def _gaps(self, since: float, until: float) -> list[Point]:
        return [
            Point(max(gap.since, since), None, gap_until=gap.until - self._time.ahead)
            for gap in self._time.gaps
            if gap.downtime and gap.until > since and gap.since <= until
        ]

    def _in_memory(self, key: ReadingKey, fine: bool) -> list[Point]:
        """Copies."""
        points = self._unwritten.get(key, [])
        last = points[-1] if points else self._written_means.get(key)
        if fine:
            points = [point for mean in points for point in [Point(*pair) for pair in mean.samples] or [mean]]
        by_time = {point.at: point for point in (*points, *_rest_of(last))}
        return [replace(point, value=_rounded(point.value)) for point in by_time.values()]

    def _stamp(self, wall: float) -> float:
        return max(wall + self._time.ahead, self._latest)

    def _follow_clock(self) -> float:
        """The present, as it would be stored."""
        wall = self._clock.wall()
        self.follow_clock(wall, self._clock.now())
        return self._stamp(wall)

    def _go_on(self, reached: float, wall: float, *, downtime: bool, being_set: bool = False) -> None:
        self._latest = reached
        misdated_since = self._started if being_set else None
        if move := self._time.go_on(reached, wall, downtime=downtime, misdated_since=misdated_since):
            self._move(move)
        self._store.put(_KIND, "time", self._time)
        # In the same transaction, or the next start would see this jump again.
        self._store.put(HUB_RECORDS, _COMPLETE_UNTIL, min(self._unwritten_since, self._stamp(wall)))

    def _move(self, move: TimeCorrection) -> None:
        since = move.since - _TICK * 1.5

        def moved(at: float) -> float:
            return at + move.by if at >= since else at

        # By way of negative times, so that no row meets one that has yet to move.
        statement = "UPDATE history SET at = -(at + ?) WHERE at >= ?"
        self._store.execute(statement, [(round(move.by * 1000), since * 1000)])
        self._store.execute("UPDATE OR REPLACE history SET at = -at WHERE at < 0", [()])
        for points in (*self._unwritten.values(), self._written_means.values()):
            for point in points:
                point.at = moved(point.at)
                point.samples = tuple((moved(at), value) for at, value in point.samples)
                point.newest = point.newest and (moved(point.newest[0]), point.newest[1])
        self._unwritten_since = moved(self._unwritten_since)
        self._latest += move.by
        self._thinned_until = [min(day, int(since + min(move.by, 0)) // DAY * DAY) for day in self._thinned_until]
        self._store.put(_KIND, "thinned_until", self._thinned_until)
        self._moves += 1

    async def _first_day(self, since: int, until: int) -> int | None:
        at = await self._one("SELECT min(at) / 1000 FROM history WHERE at >= ?", since * 1000)
        return int(at) // DAY * DAY if at is not None and at < until else None

    async def _one(self, query: str, value: float) -> float | None:
        async with self._store.reading() as reader:
            [(found,)] = await reader.execute_fetchall(query, (value,))
        return None if found is None else float(found)


async def _series_of(reader: aiosqlite.Connection, keys: Collection[ReadingKey]) -> dict[int, ReadingKey]:
    query = """SELECT series.id, entity, property FROM json_each(?) AS wanted
               JOIN series ON entity = json_extract(wanted.value, '$[0]')
               AND property = json_extract(wanted.value, '$[1]')"""
    return {id: (entity, name) for id, entity, name in await reader.execute_fetchall(query, (json.dumps(list(keys)),))}


def _earlier(key: ReadingKey | None, point: Point, by: float) -> tuple[ReadingKey | None, Point]:
    point.at -= by
    return key, point


def _rest_of(mean: Point | None) -> list[Point]:
    """The value at which a number came to rest, which its last mean does not tell."""
    return [Point(*mean.newest)] if mean and mean.newest else []


def _range_of(point: Point) -> tuple[float | None, float | None]:
    """A row with no range keeps its count of changes left out in the column of the low."""
    return (point.left_out or None, None) if point.high is None else (point.low, point.high)


def _point(at: int, value: Value, low: float | None, high: float | None) -> Point:
    value = bool(value) if isinstance(value, int) else value  # numbers are stored as floats
    return Point(at / 1000, value, left_out=int(low or 0)) if high is None else Point(at / 1000, value, low, high)


def _rounded(value: Value) -> Value:
    return round(value, 4) if isinstance(value, float) else value
