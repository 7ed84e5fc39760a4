"""Keeps history within its size. Each day has an allowance that shrinks with age, and busy readings give way first.

The allowances add up to the limit, so no day is ever dropped to make room, and a quiet reading loses nothing.
"""

import asyncio
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from engine_sdk import Value
from hub.store.store import Store
from hub.words import DAY

_HOUR = 3600
_MEAN_BYTES = 38
_CHANGE_BYTES = 14
_USAGE = f"""
    SELECT series, count(*), sum(typeof(value) = 'real'), sum({_CHANGE_BYTES} + 16 * (high IS NOT NULL)
        + CASE typeof(value) WHEN 'real' THEN 8 WHEN 'text' THEN length(CAST(value AS BLOB)) ELSE 0 END)
    FROM history WHERE at >= ? AND at < ? GROUP BY series"""


class ThinningStage(NamedTuple):
    age: int
    """A day enters it when its end is this old."""
    bytes_a_day: int
    finest: int
    """The seconds that a busy number's mean stands for, at least."""


STAGES = (
    ThinningStage(0, 12_000_000, 300),
    ThinningStage(DAY, 2_400_000, 300),
    ThinningStage(14 * DAY, 250_000, _HOUR),
)


class Detail(NamedTuple):
    """How much history a busy reading keeps: in each `window` of seconds, one mean of a number or a few `changes`."""

    window: int
    changes: float


_DETAILS = (
    *(Detail(minutes * 60, 8) for minutes in (5, 10, 15, 30, 60)),
    *(Detail(hours * _HOUR, changes) for hours, changes in ((2, 12), (3, 14), (4, 16), (6, 20), (8, 24), (12, 30))),
    *(Detail(DAY, changes) for changes in (50, 40, 30, 20, 14, 8, 4, 2)),
)


class HistoryRow(NamedTuple):
    at: int
    series: int
    value: Value
    low: float | None
    """Without `high`, how many changes were left out before this one."""
    high: float | None


class Usage(NamedTuple):
    """What one reading takes up in one day."""

    series: int
    rows: int
    numbers: int
    size: int

    def is_busy(self, detail: Detail) -> bool:
        return self.size_at(detail) < self.size

    def size_at(self, detail: Detail) -> float:
        windows = DAY // detail.window
        if self.numbers:
            thinned = windows * _MEAN_BYTES + min(windows, self.rows - self.numbers) * _CHANGE_BYTES
            return min(self.size, thinned + (_CHANGE_BYTES + 8))  # and the value at which it came to rest
        return min(self.size, windows * detail.changes * self.size / self.rows)


def detail_for(usages: Collection[Usage], stage: ThinningStage) -> Detail:
    """The finest at which the day fits."""
    choices = (Detail(stage.finest, math.inf), *(detail for detail in _DETAILS if detail.window >= stage.finest))
    fitting = (detail for detail in choices if sum(usage.size_at(detail) for usage in usages) <= stage.bytes_a_day)
    return next(fitting, choices[-1])


async def thin_day(store: Store, day: int, stage: ThinningStage, still_valid: Callable[[], bool]) -> bool:
    """One window to a transaction, so that no command waits long for the store. False if it had to stop."""
    async with store.reading() as reader:
        usages = [Usage(*row) for row in await reader.execute_fetchall(_USAGE, (day * 1000, (day + DAY) * 1000))]
        detail = detail_for(usages, stage)
        busy = {usage.series for usage in usages if usage.is_busy(detail)}
        width = detail.window * 1000
        for start in range(day * 1000, (day + DAY) * 1000, width) if busy else ():
            end = start + width
            rows = list(await reader.execute_fetchall("SELECT * FROM history WHERE at >= ? AND at < ?", (start, end)))
            query = "SELECT DISTINCT series FROM history WHERE at >= ? AND at < ?"
            going_on = {series for (series,) in await reader.execute_fetchall(query, (end, end + width))}
            kept = await asyncio.to_thread(thin_window, map(HistoryRow._make, rows), end, detail, busy, going_on)
            if not still_valid():
                return False
            if len(kept) < len(rows):
                # Written anew, the rows fill their pages. Deleting some would leave every page part empty.
                store.execute("DELETE FROM history WHERE at >= ? AND at < ?", [(start, end)])
                store.execute("INSERT INTO history VALUES (?, ?, ?, ?, ?)", kept)
                if not await store.commit():
                    return False
    return still_valid()


def thin_window(
    rows: Iterable[HistoryRow], end: int, detail: Detail, busy: Collection[int], going_on: Collection[int]
) -> list[HistoryRow]:
    """`going_on` are the series that have a row in the next window."""
    by_series: defaultdict[int, list[HistoryRow]] = defaultdict(list)
    for row in rows:
        by_series[row.series].append(row)
    kept: list[HistoryRow] = []
    for series, own in by_series.items():
        if series not in busy or len(own) == 1:
            kept += own
        elif not any(isinstance(row.value, float) for row in own):
            kept += _fewer_changes(own, detail.changes)
        elif series in going_on and isinstance(own[-1].value, float):
            kept += _mean(own, end)
        else:  # the last value holds long after the window, so no mean may stand for it
            kept += (*_mean(own[:-1], own[-1].at), own[-1])
    return sorted(kept, key=lambda row: row[:2])


def _mean(rows: Sequence[HistoryRow], end: int) -> Iterator[HistoryRow]:
    """Yield the mean of the rows, in which each number counts for as long as it held."""
    total = 0.0
    time = 0
    first = None
    extremes: list[float] = []
    for row, until in zip(rows, [*(row.at for row in rows[1:]), end], strict=True):
        if isinstance(row.value, float):
            first = first or row
            total += row.value * (until - row.at)
            time += until - row.at
            extremes += (row.value,) if row.low is None or row.high is None else (row.low, row.high)
    if first:
        yield HistoryRow(first.at, first.series, round(total / time, 4), min(extremes), max(extremes))


def _fewer_changes(rows: Sequence[HistoryRow], most: float) -> Iterator[HistoryRow]:
    """Pairs, such as an opening and its closing, spread over the window. The last is among them."""
    if len(rows) <= most:
        yield from rows
        return
    pairs = int(most) // 2
    seconds = (len(rows) - 1 - 2 * (pair * (len(rows) // 2) // pairs) for pair in range(pairs))
    kept = sorted(index for second in seconds for index in (second - 1, second))
    for previous, index in itertools.pairwise([-1, *kept]):
        left_out = index - previous - 1 + sum(row.low or 0 for row in rows[previous + 1 : index + 1])
        yield rows[index]._replace(low=left_out or None)
