"""The stretch of the past that a page shows, as its address chooses it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import urlencode

from hub.control.hub import Hub
from hub.control.moments import parse_moment
from hub.sentences import days
from hub.sentences.language import day_of_year, say, sentence, template
from hub.web.plot import TimeAxis
from hub.web.request_context import RequestContext
from hub.words import DAY

LENGTHS = {
    "1h": (3600, template("Hour")),
    "24h": (DAY, template("Day")),
    "7d": (7 * DAY, template("Week")),
    "30d": (30 * DAY, template("Month")),
}
_SHORTEST = 60


@dataclass(frozen=True)
class ChartPeriod:
    span: TimeAxis
    length: str
    words: str
    lengths: list[tuple[str, str, bool]]
    """For each: its label, its address, and whether it is the one shown."""
    earlier: str | None
    later: str | None
    query: str
    """What chooses this period again."""
    follows: bool
    """Whether it ends now, and is short enough to be drawn again after each change."""


async def period_of(ctx: RequestContext, around: float | None = None) -> ChartPeriod:
    """`since` is its length, and `end` its end in POSIX seconds. `day` is a whole day instead.

    It begins no earlier than the history does, so a young hub's short past fills the width.
    """
    hub = ctx.hub
    now = ctx.hub.clock.wall()
    usual = "24h" if around is None else "1h"
    since = ctx.query["since"] if ctx.query.get("since") in LENGTHS else usual
    length = LENGTHS[since][0]
    end = float(ctx.asked_number("end") or now)
    if day := ctx.query.get("day"):
        since = "24h"
        length = DAY
        end = parse_moment(day, hub.clock.local(now)).end
    elif around is not None and "end" not in ctx.query:
        end = around + length / 2
    end = min(max(end, LENGTHS["30d"][0] + DAY), now)
    begins = await hub.history.begins() or now
    start = end - length if end <= begins else min(max(end - length, begins), end - _SHORTEST)

    def query(since: str, end: float) -> str:
        return urlencode({"since": since} | ({"end": round(end)} if end < now - _SHORTEST else {}))

    path = ctx.request.rel_url.raw_path
    return ChartPeriod(
        TimeAxis(start, end),
        since,
        sentence(days.stretch(hub.clock.local(start), hub.clock.local(end), hub.clock.local(now).date())),
        [(say(label), f"{path}?{query(key, end)}", key == since) for key, (_, label) in LENGTHS.items()],
        f"{path}?{query(since, start)}" if start > begins else None,
        f"{path}?{query(since, max(end, begins) + length)}" if end < now else None,
        query(since, end),
        end == now and length <= DAY,
    )


def times_of(hub: Hub, span: TimeAxis) -> list[str]:
    """Labels for the start, the middle and the end."""
    length = span.end - span.start
    moments = [hub.clock.local(span.start + length * part) for part in (0, 0.5, 1)]
    if length >= 6 * DAY:
        return [day_of_year(then.month, then.day) for then in moments]
    if length < DAY / 2:
        return [days.clock(then) for then in moments]
    return [say("{day} {time}", day=days.weekday(then.date())[:3], time=days.clock(then)) for then in moments]


def time_words(hub: Hub) -> dict[str, Callable[..., str]]:
    """Return the functions with which a template puts ISO dates and times into words."""
    today = hub.clock.local(hub.clock.wall()).date()
    parse = datetime.fromisoformat
    return {
        "day": lambda moment: days.day_name(parse(moment).date(), today),
        "clock": lambda moment: days.clock(parse(moment)),
        "stretch": lambda start, end: days.stretch(parse(start), parse(end), today),
    }
