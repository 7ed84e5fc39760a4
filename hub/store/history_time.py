"""The times under which history is stored. They only go forward, whatever the wall clock does. No I/O.

They are the wall clock's, with two exceptions. Where it leapt ahead or the hub was off, a gap is noted, and a gap adds
nothing to the age of what came before it. Where it went back, the gap that it had leapt is closed again. If there is
no such gap, stored times run ahead of the clock from then on.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

MAX_GAPS = 1000
SHORTEST_GAP = 1.0
WAITED_OUT = 900  # after a smaller step back, stored time stands still until the clock has caught up
_SAME_JUMP = 60
_TOUCHING = 0.01


class HistoryGap(NamedTuple):
    since: float
    until: float
    downtime: bool
    """The hub recorded nothing. Otherwise only its clock leapt."""

    @property
    def length(self) -> float:
        return self.until - self.since


class TimeCorrection(NamedTuple):
    """The points from `since` on were stored under a wrong clock, and belong `by` seconds later."""

    since: float
    by: float


@dataclass
class HistoryTime:
    """Maps the wall clock to the times under which history is stored, which only go forward."""

    ahead: float = 0
    """Stored time minus the wall clock."""
    gaps: list[HistoryGap] = field(default_factory=list)
    """Oldest first."""

    def go_on(
        self, reached: float, wall: float, *, downtime: bool, misdated_since: float | None = None
    ) -> TimeCorrection | None:
        """History has come to `reached`, and the clock now shows `wall`.

        `misdated_since` is the start of a run that began before the clock was set: a leap then is time spent off.
        """
        if (step := wall + self.ahead - reached) < 0:
            return self._go_back(reached, -step)
        regained = min(step, self.ahead)
        self.ahead -= regained
        step -= regained
        if step < SHORTEST_GAP:
            return None
        if misdated_since is None:
            self._add(HistoryGap(reached, reached + step, downtime))
            return None
        self._add(HistoryGap(misdated_since, misdated_since + step, downtime=True))
        return TimeCorrection(misdated_since, step)

    def before(self, now: float, age: float) -> float:
        """The time of what is that old, gaps not counted."""
        then = now - age
        for gap in reversed(self.gaps):
            if gap.until > then:
                then -= gap.length
        return then

    def _go_back(self, reached: float, step: float) -> TimeCorrection | None:
        leap = next((gap for gap in reversed(self.gaps) if _is_undone(gap, reached - step, step)), None)
        closed = min(step, leap.length) if leap else 0
        if step - closed > WAITED_OUT:
            self.ahead += step - closed
        if leap is None:
            return None
        index = self.gaps.index(leap)
        rest = [leap._replace(until=leap.until - closed)] if leap.length - closed >= SHORTEST_GAP else []
        later = [HistoryGap(gap.since - closed, gap.until - closed, gap.downtime) for gap in self.gaps[index + 1 :]]
        self.gaps[index:] = rest + later
        return TimeCorrection(leap.until, -closed)

    def _add(self, gap: HistoryGap) -> None:
        if self.gaps and self.gaps[-1].downtime == gap.downtime and gap.since - self.gaps[-1].until < _TOUCHING:
            gap = gap._replace(since=self.gaps.pop().since)
        self.gaps.append(gap)
        if len(self.gaps) > MAX_GAPS:
            self.gaps.remove(min(self.gaps[:-1], key=lambda gap: gap.length))


def _is_undone(gap: HistoryGap, now: float, step_back: float) -> bool:
    """Whether the clock has come back into the gap, or gone back by as much as it leapt there."""
    as_much = not gap.downtime and abs(gap.length - step_back) < min(_SAME_JUMP, step_back / 10)
    return as_much or gap.since <= now < gap.until
