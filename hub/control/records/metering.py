"""From what meters read to kWh and cost by day. It does no I/O, and takes readings in the order of time."""

import bisect
import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from hub.store.history import Point

MOST_KW = 100.0
"""A counter that leaps faster than this was replaced or is faulty."""
_HOUR = 3600
_WAVER = 1.0  # kWh; a counter that falls further was reset or replaced
_SHORT_GAP = 900  # a price outlasts a restart


@dataclass
class MeteredUse:
    kwh: float = 0.0
    cost: float = 0.0
    """Of the part that had a price."""
    unpriced: float = 0.0
    """The kWh that had none."""

    def __add__(self, other: "MeteredUse") -> "MeteredUse":
        return MeteredUse(self.kwh + other.kwh, self.cost + other.cost, self.unpriced + other.unpriced)


@dataclass
class Prices:
    """The price of a kWh, as steps."""

    times: list[float] = field(default_factory=list)
    values: list[float | None] = field(default_factory=list)

    def take(self, at: float, price: float | None) -> None:
        self.times.append(max(at, self.times[-1]) if self.times else at)
        self.values.append(price)

    def gap(self, start: float, end: float) -> None:
        if end - start > _SHORT_GAP:
            self.take(start, None)

    def at(self, moment: float) -> float | None:
        index = bisect.bisect_right(self.times, moment) - 1
        return self.values[index] if index >= 0 else None


class DailyUse(ABC):
    """One meter's use on each day. `edges` are the midnights between the days, with the start and the end."""

    def __init__(self, edges: Sequence[float], prices: Prices) -> None:
        self._edges = edges
        self._prices = prices
        self.days = [MeteredUse() for _ in edges[1:]]
        self.has_readings = False

    @abstractmethod
    def take(self, point: Point) -> None:
        """Count the meter's next reading."""

    def interrupt(self, at: float) -> None:
        """The hub was off from then on, or the time under review ends."""
        self.take(Point(at, None))

    def _spread(self, start: float, end: float, kwh: float) -> None:
        """Spread the energy evenly over that time, each part at its own price."""
        start = min(start, end - 0.001)
        cuts = sorted({start, end, *_between(self._edges, start, end), *_between(self._prices.times, start, end)})
        for since, until in itertools.pairwise(cuts):
            day = bisect.bisect_right(self._edges, since) - 1
            if 0 <= day < len(self.days):
                part = kwh * (until - since) / (end - start)
                price = self._prices.at(since)
                self.days[day] += MeteredUse(part, 0.0, part) if price is None else MeteredUse(part, part * price)


class DailyUseFromPower(DailyUse):
    """Adds up watts over time. What flows the other way is no use."""

    _last: tuple[float, float] | None = None

    def take(self, point: Point) -> None:
        if self._last and self._last[1] > 0 and point.at > self._last[0]:
            self._spread(self._last[0], point.at, self._last[1] * (point.at - self._last[0]) / _HOUR / 1000)
        self._last = (point.at, point.value) if isinstance(point.value, int | float) else None
        self.has_readings |= self._last is not None


class DailyUseFromCounter(DailyUse):
    """Follows a counter of kWh. It goes on counting while nobody listens, may be reset, and may read 0 by mistake."""

    _last: tuple[float, float] | None = None
    _before_leap: float | None = None
    """What it read before it fell or leapt, in case that was a mistake."""
    _is_steady = False
    """Whether it may have counted all the time since the last point, and not only just before the next."""
    _unheard: tuple[float, float] | None = None
    """From and until when it was not heard. The first value after that may be an old one that a broker kept."""

    def take(self, point: Point) -> None:
        value = point.value if point.low is None else point.low  # a mean's low is what it read at the point's time
        if not isinstance(value, int | float):
            is_unheard = self._unheard and self._unheard[1] == math.inf
            self._unheard = self._unheard if is_unheard else (point.at, math.inf)
            return
        self.has_readings = True
        if self._last is None:
            self._last = point.at, value
        since, last = self._last
        began = since if self._is_steady else max(since, point.at - _HOUR)
        if self._unheard and point.at <= self._unheard[1] + _SHORT_GAP:
            began = since if self._is_steady and since < self._unheard[0] else self._unheard[0]
        self._unheard = (self._unheard[0], min(self._unheard[1], point.at)) if self._unheard and value == last else None
        most = MOST_KW * max(point.at - min(since, began), _HOUR) / _HOUR
        if self._before_leap is not None and 0 <= value - self._before_leap <= most:
            last = self._before_leap
            self._before_leap = None
        if last - min(_WAVER, last / 2) <= value < last:  # the way back up must not count
            value = last
        elif not 0 <= value - last <= most:
            self._before_leap = last
        elif value > last:
            self._before_leap = None
            self._spread(began, point.at, value - last)
        self._last = point.at, value
        self._is_steady = point.high is not None


def _between(ordered: Sequence[float], start: float, end: float) -> Iterator[float]:
    return iter(ordered[bisect.bisect_right(ordered, start) : bisect.bisect_left(ordered, end)])
