"""From values over time to shapes in a box of `WIDTH` by `HEIGHT`, which the page stretches to fit."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from hub.control.records.traces import Band
from hub.store.history import BUCKET, Point

WIDTH = 400
HEIGHT = 100


@dataclass(frozen=True)
class TimeAxis:
    start: float
    end: float

    def x(self, at: float) -> int:
        return round(WIDTH * min(max((at - self.start) / ((self.end - self.start) or 1), 0), 1))

    def marks(self, moments: Iterable[float]) -> str:
        return "".join(f"M{x} 0V{HEIGHT}" for x in sorted({self.x(at) for at in moments}))

    def stretches(self, stretches: Iterable[tuple[float, float]]) -> str:
        """Return an SVG path for the stretches. Those that touch are joined, and the briefest can still be seen."""
        joined: list[list[int]] = []
        for left, right in sorted({(self.x(since), self.x(until)) for since, until in stretches if until > self.start}):
            if not joined or left > joined[-1][1]:
                joined.append([left, left + 1])
            joined[-1][1] = max(joined[-1][1], right)
        return "".join(f"M{left} 0H{right}V{HEIGHT}H{left}z" for left, right in joined)


@dataclass(frozen=True)
class Plot:
    """Values over time, ready to draw. Each shape is the `d` attribute of an SVG path."""

    line: str
    spread: str
    """From the lowest to the highest of the values that a mean stands for."""
    band: str
    low: float
    high: float
    flat: bool


def plot(span: TimeAxis, points: Sequence[Point], band: Band | None = None) -> Plot | None:
    """A value holds until the next, and an unknown one leaves a gap. None if there is nothing to draw."""
    known = [
        number for point in points for number in (point.value, point.low, point.high) if isinstance(number, int | float)
    ]
    if not known:
        return None
    low, high = _round_bounds([*known, *(bound for bound in band or () if bound is not None)])

    def y(value: float) -> int:
        return round(HEIGHT * (high - value) / (high - low))

    line = ""
    pen: int | None = None
    for x, values in _columns(span, points):
        line += "" if pen is None else f"H{x}"
        for height in (None if value is None else y(value) for value in values):
            if height is not None and height != pen:
                line += f"M{x} {height}" if pen is None else f"V{height}"
            pen = height
    spreads = {
        (span.x(point.at), span.x(min(following.at, point.at + BUCKET))): (y(point.high), y(point.low))
        for point, following in itertools.pairwise(points)
        if point.low is not None and point.high is not None
    }
    spread = "".join(
        f"M{left} {top}H{right}V{foot}H{left}z" for (left, right), (top, foot) in spreads.items() if right > left
    )
    shaded = ""
    if band:
        top = 0 if band[1] is None else y(band[1])
        bottom = HEIGHT if band[0] is None else y(band[0])
        shaded = f"M0 {top}H{WIDTH}V{max(bottom, top + 2)}H0z"
    return Plot(line, spread, shaded, low, high, flat=len(set(known)) == 1 and not band)


def _columns(span: TimeAxis, points: Sequence[Point]) -> Iterator[tuple[int, list[float | None]]]:
    """Where many values share a column, its extremes and its last."""
    for x, group in itertools.groupby(points, lambda point: span.x(point.at)):
        values = [point.value if isinstance(point.value, int | float) else None for point in group]
        known = [value for value in values if value is not None]
        yield x, [min(known), max(known), values[-1]] if known and len(values) > 1 else values[-1:]


def _round_bounds(values: Sequence[float]) -> tuple[float, float]:
    low = min(values)
    high = max(values)
    if high - low <= max(abs(high) * 1e-9, 1e-9):
        low, high = min(0, low), max(0, high) or (0 if low else 1)
    step = 10 ** math.floor(math.log10(high / 2 - low / 2))
    return math.floor(low / step) * step, math.ceil(high / step) * step
