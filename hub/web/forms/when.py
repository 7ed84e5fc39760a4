"""A condition as rows, of which all or any must hold. What no row can say stays a row of text."""

import ast
import contextlib
import re
from typing import Self

from pydantic import Field

from hub.errors import Refusal
from hub.goals.house_values import clock_text
from hub.goals.schedules import DAYS as WEEK
from hub.goals.syntax import parse, span_end
from hub.sentences import language
from hub.sentences.language import plain, say, template
from hub.web.forms.fields import Fields, clock, mistake, number, span
from hub.web.forms.levels import Level, as_part, level_in, parts_of, tree_of
from hub.web.forms.things import DAYS, TEXT, TIME, FormReading, FormSubjects
from hub.words import DAY, duration, parse_duration, parse_time_of_day, spell
from hub.world.names import HOUSE

CLOCK = "clock"
MOMENT = "moment"
COMPARISONS = {
    ">": template("Above"), "<": template("Below"), ">=": template("At least"), "<=": template("At most"),
    "==": template("Is"), "!=": template("Is not"),
}  # fmt: skip
_MOMENT_SECONDS = 60
_SPANS = ("10s", "30s", "1m", "2m", "3m", "5m", "10m", "15m", "20m", "30m", "45m", "1h", "2h", "4h", "8h", "12h", "1d")
_OFFSETS = (5, 10, 15, 20, 30, 45, 60, 90, 120)  # minutes


class SpanEnd(Fields):
    """The fields for the start or the end of a span of the day."""

    at: str = CLOCK
    """Else `sunrise`, `sunset` or a house value. A span that lasts only a minute ends at `MOMENT`."""
    time: str = ""
    minutes: str = ""
    """Later than that, or earlier if negative."""

    @classmethod
    def of(cls, tree: ast.expr, things: FormSubjects) -> Self | None:
        end = span_end(parse(ast.unparse(tree)))
        if end is None:
            return None
        if end.op == "const":
            return cls(time=clock_text(end.value))
        at = str(end.args[0].value).removeprefix("sun.")
        seconds = float(end.args[1].value or 0)
        fits = at in ends(things) and seconds % 60 == 0
        return cls(at=at, minutes=spell(seconds / 60) if seconds else "") if fits else None

    def text(self) -> str:
        if self.at == CLOCK:
            return repr(clock(say("Time of day"), self.time))
        minutes = number(say("Minutes later"), self.minutes or "0")
        return repr(f"{self.at}{minutes:+}m" if minutes else self.at)

    def offsets(self) -> dict[str, str]:
        own = [int(self.minutes)] if re.fullmatch(r"-?[0-9]{1,4}", self.minutes) else []
        labels = {}
        for minutes in sorted({0, *_OFFSETS, *(-offset for offset in _OFFSETS), *own}):
            form = template("{span} before") if minutes < 0 else template("{span} after")
            labels[str(minutes or "")] = say(form, span=duration(abs(minutes) * 60)) if minutes else say("Exactly")
        return labels

    def moment_later(self) -> "SpanEnd":
        if self.at == CLOCK:
            return SpanEnd(
                time=clock_text(parse_time_of_day(clock(say("Time of day"), self.time)) % DAY + _MOMENT_SECONDS)
            )
        return SpanEnd(at=self.at, minutes=spell(number(say("Minutes later"), self.minutes or "0") + 1))


def ends(things: FormSubjects) -> dict[str, str]:
    times = (f"{HOUSE}.{name}" for name, text in things.hub.values.texts.items() if text.kind == "time")
    return {CLOCK: say("A time"), "sunrise": say("Sunrise"), "sunset": say("Sunset")} | {
        name: things.label(name) for name in times
    }


class ConditionRow(Level):
    """One row of a form's condition."""

    thing: str = ""
    drawn_for: str = ""
    """The reading that `value` was typed for."""
    held: str = ""
    days: list[str] = Field(default_factory=list)
    start: SpanEnd = Field(default_factory=SpanEnd)
    end: SpanEnd = Field(default_factory=lambda: SpanEnd(at=MOMENT))
    text: str = ""

    @classmethod
    def of(cls, tree: ast.expr, things: FormSubjects) -> Self:
        match tree:
            case ast.Call(ast.Name("between"), [now, first, last]) if ast.unparse(now) == TIME:
                if (start := SpanEnd.of(first, things)) and (end := SpanEnd.of(last, things)):
                    return cls(thing=TIME, start=start, end=SpanEnd(at=MOMENT) if end == start.moment_later() else end)
            case ast.Compare(day, [ast.In()], [ast.List() as days]) if ast.unparse(day) == DAYS:
                with contextlib.suppress(ValueError):
                    if (named := ast.literal_eval(days)) and all(day in WEEK for day in named):
                        return cls(thing=DAYS, days=[day for day in WEEK if day in named])
        inner = tree
        held = ""
        match tree:
            case ast.Call(ast.Name("held"), [condition, ast.Constant(str(written))]):
                inner = condition
                held = written
        if (found := level_in(inner, things, "read")) and found[0].name != "time":
            return cls(thing=found[0].name, drawn_for=found[1].reading, held=held, **dict(found[1]))
        return cls(thing=TEXT, text=ast.unparse(tree))

    def aspect(self, things: FormSubjects) -> FormReading | None:
        thing = things.find(self.thing, "read")
        return thing.aspects.get(self.reading) if thing else None

    def spans(self) -> dict[str, str]:
        labels = {span: say("For {span}", span=language.span(parse_duration(span))) for span in _SPANS}
        own = {self.held: say("For {span}", span=self.held)} if self.held and self.held not in labels else {}
        return {"": say("At once"), **own, **labels}

    def tidy(self, things: FormSubjects) -> None:
        """Fill in a row that is new, or is now about another reading."""
        thing = None if self.thing in (TIME, DAYS, TEXT) else things.find(self.thing, "read")
        if thing and (self.reading != self.drawn_for or self.reading not in thing.aspects):
            aspect = thing.aspects.get(self.reading) or next(iter(thing.aspects.values()))
            self.reading = self.drawn_for = aspect.name
            self.op = ">" if aspect.kind in ("number", "time") else "=="
            self.value = next(iter(aspect.options), "")
            self.follows = ""

    def written(self, things: FormSubjects) -> str:
        if self.thing == TEXT:
            return as_part(self.text)
        if self.thing == TIME:
            end = self.start.moment_later() if self.end.at == MOMENT else self.end
            if end.text() == self.start.text():
                raise mistake(things.label(TIME), say("it ends where it begins"))
            return f"between({TIME}, {self.start.text()}, {end.text()})"
        if self.thing == DAYS:
            if not self.days:
                raise mistake(things.label(DAYS), say("tick at least one day"))
            return f"{DAYS} in {self.days!r}"
        if (thing := things.find(self.thing, "read")) is None:
            raise gone(things, self.thing)
        held = span(thing.label, self.held)
        return f"held({self.condition(thing)}, {held!r})" if held else self.condition(thing)

    def words(self, things: FormSubjects) -> str:
        thing = things.find(self.thing, "read")
        aspect = self.aspect(things)
        if thing is None or aspect is None:
            return self.written(things)
        value = self.value_words(aspect, things)
        state = value if self.op == "==" else f"{say(COMPARISONS[self.op]).lower()} {value}"
        return plain(f"{thing.label} ({aspect.label.lower()}) {state}")


class ConditionFields(Fields):
    join: str = "and"
    rows: list[ConditionRow] = Field(default_factory=list)

    @classmethod
    def of(cls, written: str | None, things: FormSubjects) -> Self:
        if written is None:
            return cls()
        tree = tree_of(written)
        is_any = isinstance(tree, ast.BoolOp) and isinstance(tree.op, ast.Or)
        rows = [ConditionRow.of(part, things) for part in parts_of(tree, ast.Or if is_any else ast.And)]
        return cls(join="or" if is_any else "and", rows=rows)

    def tidy(self, things: FormSubjects) -> None:
        for row in self.rows:
            row.tidy(things)

    def written(self, things: FormSubjects) -> str | None:
        return (" or " if self.join == "or" else " and ").join(row.written(things) for row in self.rows) or None


def gone(things: FormSubjects, name: str) -> Refusal:
    return mistake(things.label(name), say("it is no longer here; take it out"))
