"""A goal's one standing alert: when it rises, is sent, repeats and ends. Pure."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from engine_sdk import GoalSpecV2

QUIET_FOR = 60.0  # after a message, further firings are counted and then told together


@dataclass(frozen=True, slots=True)
class Alert:
    """A stored record: changing a field changes the store's format."""

    text: str
    """The owner's, with its readings as they were when it last fired or was repeated."""
    urgent: bool
    goal_version: int
    first_at: float
    """POSIX seconds, as is `last_at`."""
    last_at: float
    count: int = 1
    truth: str = ""
    """What the hub adds to the text, if the goal is not getting what it wants."""
    holds: bool = True
    """Its guard is still true, or its watched condition still fails."""
    over: bool = False
    """The hub has seen that end. Of a goal that is paused or retired, it neither holds nor is over."""
    acknowledged_by: str | None = None
    unsent: int = 0
    """The firings that no message has told of yet."""
    quiet_until: float = 0
    """An instant, as is `repeats_from`."""
    repeats_from: float = 0
    unspoken: str = ""
    """A message that goes only to speakers, while they have not taken it."""

    @property
    def stands(self) -> bool:
        return self.acknowledged_by is None and (self.holds or self.urgent)

    @property
    def whole_text(self) -> str:
        return f"{self.text} {self.truth}".rstrip()


class AlertNews(NamedTuple):
    """What one step of a goal means for its alert."""

    holds: bool
    fired: bool = False
    truth: str | None = None
    """None if the step says nothing new about it."""
    corrects: bool = False
    """An earlier message may have claimed an effect, and `truth` takes that back."""
    settling: bool = False
    """The hub has just started, and waits for readings."""
    watching: bool = True
    """False while the goal is paused or has ended, so that `holds` says nothing of the house."""


class AlertMessage(NamedTuple):
    text: str
    repeats: bool = False
    current: bool = True
    """It is about how things are now. Only such a message is spoken."""


class AlertInput(NamedTuple):
    now: float
    wall: float
    text: Callable[[], str]
    """The alert's text with the readings of this moment."""
    time_of: Callable[[float], str]
    momentary: bool
    """The guard is an event, which is always over by the time that anyone hears of it."""


def follow(
    alert: Alert | None, news: AlertNews, goal: GoalSpecV2, at: AlertInput
) -> tuple[Alert | None, AlertMessage | None]:
    if news.fired:
        alert = _fired(alert, goal, at)
    if alert is None:
        return None, AlertMessage(news.truth) if news.corrects and news.truth else None
    over = not news.holds and (news.watching or alert.over)
    alert = replace(alert, holds=news.holds, over=over, truth=alert.truth if news.truth is None else news.truth)
    if news.corrects and not alert.unsent:
        return alert, AlertMessage(alert.truth)
    if news.settling and not news.fired:
        return alert, None
    if alert.unsent and at.now >= alert.quiet_until:
        at_once = news.fired and alert.unsent == 1
        text = alert.whole_text if at_once else catching_up(alert, at.time_of, over=over and not at.momentary)
        sent = replace(alert, unsent=0, quiet_until=at.now + QUIET_FOR, repeats_from=at.now)
        return sent, AlertMessage(text, current=at_once or alert.holds)
    if at.now >= _repeat_at(alert, goal):
        said = replace(alert, text=at.text(), unsent=0, repeats_from=at.now)
        return said, AlertMessage(said.whole_text, repeats=not alert.unsent)
    return alert, None


def next_look(alert: Alert, goal: GoalSpecV2) -> float:
    return min(alert.quiet_until if alert.unsent else math.inf, _repeat_at(alert, goal))


def catching_up(alert: Alert, time_of: Callable[[float], str], *, over: bool) -> str:
    """Return the one message that stands for all the firings that had to wait."""
    times = "Again" if alert.unsent == 1 else f"{alert.unsent} more times, last"
    return f"{alert.whole_text} ({times} at {time_of(alert.last_at)}{', and over now' if over else ''}.)"


def _repeat_at(alert: Alert, goal: GoalSpecV2) -> float:
    return alert.repeats_from + goal.repeat if goal.repeat and alert.holds and alert.stands else math.inf


def _fired(alert: Alert | None, goal: GoalSpecV2, at: AlertInput) -> Alert:
    fresh = Alert(at.text(), goal.urgent, goal.version, at.wall, at.wall, unsent=1, repeats_from=at.now)
    if alert is None:
        return fresh
    fresh = replace(fresh, unspoken=alert.unspoken)
    if alert.goal_version == goal.version:  # an edit of the goal does not count as flapping
        fresh = replace(fresh, unsent=alert.unsent + 1, quiet_until=alert.quiet_until)
    if alert.stands or (alert.acknowledged_by is None and at.now < alert.quiet_until):
        fresh = replace(fresh, count=alert.count + 1, first_at=alert.first_at, urgent=goal.urgent or alert.urgent)
    return fresh
