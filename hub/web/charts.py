"""A reading's past as a page draws it: a line for a number, lanes for a state, and marks for presses."""

import itertools
from collections import defaultdict
from dataclasses import dataclass, field

from engine_sdk import Value
from hub.control.records.review import summary_of
from hub.control.records.traces import Stretch, Trace
from hub.store.history import Point
from hub.web.plot import Plot, TimeAxis, plot

MAX_LANES = 5


@dataclass(frozen=True)
class Chart:
    """A reading's history, ready to draw. Each shape is the `d` attribute of an SVG path."""

    label: str
    summary: str
    line: Plot | None = None
    scale: tuple[str, str] = ("", "")
    """The top and the bottom of the line's box, in words."""
    lanes: list[tuple[str, str]] = field(default_factory=list)
    """A state in words, and when it held. Of true and false, only true has one."""
    known: str = ""
    """When the reading had any value, behind each lane."""


def chart_of(trace: Trace, span: TimeAxis) -> Chart:
    summary = summary_of(trace, span.end)["summary"]
    if trace.spec.event:
        return Chart(trace.label, summary, lanes=_lanes(trace, span, _presses(trace)))
    points = [*trace.points, Point(span.end, None)]
    if trace.is_number and (line := plot(span, points, trace.band)):
        return Chart(trace.label, summary, line, (trace.words(line.high), trace.words(line.low)))
    held = defaultdict[Value, list[Stretch]](list)
    for point, following in itertools.pairwise(points):
        if point.value is not None:
            held[point.value].append((point.at, following.at))
    known = span.stretches(stretch for stretches in held.values() for stretch in stretches)
    if all(isinstance(value, bool) for value in held):
        return Chart(trace.label, summary, lanes=[(trace.words(True), span.stretches(held[True]))], known=known)
    return Chart(trace.label, summary, lanes=_lanes(trace, span, held), known=known)


def _presses(trace: Trace) -> dict[Value, list[Stretch]]:
    found = defaultdict[Value, list[Stretch]](list)
    for point in trace.points:
        if point.value is not None:
            found[point.value].append((point.at, point.at))
    return found


def _lanes(trace: Trace, span: TimeAxis, held: dict[Value, list[Stretch]]) -> list[tuple[str, str]]:
    """Return a lane for each of the values that held longest, or came most often."""
    ranked = sorted(held, key=lambda value: -sum(until - since + 1 for since, until in held[value]))
    return [(trace.words(value), span.stretches(held[value])) for value in ranked[:MAX_LANES]]
