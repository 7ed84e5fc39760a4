"""One reading or one comparison as a fact: a subject, and how it is."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from engine_sdk import AVAILABLE, PLAN, ConditionV1, Operator, ValueKind
from hub.goals.binding import MIRRORED
from hub.sentences import language
from hub.sentences.labels import Labels, spaced
from hub.sentences.language import CELSIUS, CELSIUS_APART, amount, as_typed, say, say_for, span, template, time_of_day
from hub.words import DAY, titled
from hub.world.names import AREA, HOUSE, WHOLE_HOUSE
from hub.world.setters import VALUE

NEGATED: dict[Operator, Operator] = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
BOUNDS = {
    "<": template("below {value}"),
    "<=": template("at most {value}"),
    ">": template("above {value}"),
    ">=": template("at least {value}"),
    "==": template("{value}"),
    "!=": template("not {value}"),
}
_MOMENTS = BOUNDS | {
    "<": template("before {value}"),
    "<=": template("{value} or earlier"),
    ">": template("after {value}"),
    ">=": template("{value} or later"),
}
_OPEN = template("open"), template("closed")
_STATES = {
    **dict.fromkeys(("on", VALUE), (template("on"), template("off"))),
    **dict.fromkeys(("open", "door", "window", "opening", "garage_door"), _OPEN),
    "locked": (template("locked"), template("unlocked")),
    "moisture": (template("wet"), template("dry")),
    "pressed": (template("pressed"), template("not pressed")),
    "playing": (template("playing"), template("not playing")),
    "muted": (template("muted"), template("not muted")),
    "running": (template("running"), template("not running")),
    "home": (template("at home"), template("away")),
    "up": (template("up"), template("down")),
    "battery": (template("low on battery"), template("not low on battery")),
    "motion": (template("sensing movement"), template("sensing no movement")),
    **dict.fromkeys(("occupancy", "presence"), (template("sensing someone"), template("sensing nobody"))),
    **dict.fromkeys(("connectivity", AVAILABLE), (template("reachable"), template("unreachable"))),
}
_LEVELS = {
    **dict.fromkeys(("brightness", "speed"), template("at {value}")),
    **dict.fromkeys(("mode", "preset", "setpoint", "source", "color_temperature"), template("set to {value}")),
    **dict.fromkeys(("color", "state", "activity", "action"), template("{value}")),
    "position": template("{value} open"),
}
"""How a device is of which one of these readings has a certain value."""
_SUMS: Mapping[Operator, str] = {
    "+": template("{left} plus {right}"),
    "-": template("{left} minus {right}"),
    "*": template("{left} times {right}"),
    "/": template("{left} divided by {right}"),
}
_DATE = ("time", "date")
_MONTH = ("time", "month")
_WEEKDAY = ("time", "weekday")


class Fact(NamedTuple):
    subject: str
    state: str
    number: int = 1
    """More than 1 for a subject in the plural."""
    merges: bool = True
    """Its subject can be listed with others that are in the same state."""

    def __str__(self) -> str:
        return say_for("{subject} is {state}", "{subject} are {state}", self.number, **self.fields)

    @property
    def fields(self) -> dict[str, str]:
        return {"subject": self.subject, "state": self.state}


def key_of(read: ConditionV1) -> tuple[str, str]:
    return read.entity_id, read.property


def _as_written(side: ConditionV1) -> ConditionV1:
    """Strip what binding has added to one side of a comparison: that off is 0, and the ends of a range."""
    is_clamp = side.op in ("min", "max") and side.args[0].text == side.text and side.args[1].text in ("", side.text)
    return _as_written(side.args[0]) if is_clamp or side.op == "level" else side


def sides_of(comparison: ConditionV1) -> tuple[ConditionV1, Operator, ConditionV1]:
    """Return a comparison's left side, operator and right side, with what varies on the left."""
    left, right = map(_as_written, comparison.args)
    if left.op in ("const", "prefer", "if"):
        return right, MIRRORED[comparison.op], left
    return left, comparison.op, right


@dataclass(frozen=True)
class Facts(ABC):
    """Words for the leaves of a condition."""

    labels: Labels
    here: str = ""
    """The area that the sentence has named already, and that is now "there"."""
    groups: Mapping[str, str] = field(default_factory=dict)
    """By entity, the group for which it stands."""
    group_number: int = 2
    """1 where a single member is meant."""

    def of_name(self, name: str, true: bool) -> Fact | None:
        """Return the fact for a name that the hub itself gives a meaning, or None for any other name."""
        layout = self.labels.layout
        head = name.partition(".")[0]
        if not (
            name in layout.declared_names.readings or name in layout.declared_names.conditions
        ) and layout.names.find(head):
            return None
        if name == f"{HOUSE}.anyone_home":
            return Fact(say("someone") if true else say("nobody"), say("at home"), merges=False)
        if found := re.fullmatch(r"person\.(\w+)\.home", name):
            return Fact(as_typed(titled(found[1])), say("at home") if true else say("away"))
        if found := re.fullmatch(r"hub\.(\w+)\.available", name):
            return Fact(say("the {name} plugin", name=found[1]), say("working") if true else say("not working"))
        if found := re.fullmatch(r"scene\.(\w+)", name):
            return Fact(say("the scene “{title}”", title=titled(found[1])), say("set") if true else say("not set"))
        return None

    def of_reading(self, read: ConditionV1, true: bool) -> Fact:
        """Return the fact for a reading that is true or false."""
        id, name = key = key_of(read)
        if named := self.of_name(read.text, true):
            return named
        if id == HOUSE:
            return Fact(self.labels.reading(key), say("on") if true else say("off"))
        if id == PLAN:
            return Fact(say("it"), say("the planned time") if true else say("not the planned time"), merges=False)
        if id.startswith(AREA):
            return self._of_area(id, name, true)
        if name == "on" and read.text.endswith((".open", ".closed")):  # a relay that works a valve
            name = "open"
        if name in _STATES:
            return self._about(read, say(_STATES[name][not true]))
        state = template("reporting {what}") if true else template("reporting no {what}")
        return self._about(read, say(state, what=spaced(name)))

    def _of_area(self, id: str, name: str, true: bool) -> Fact:
        place = say("there") if id == self.here else say("in {room}", room=self.labels.thing(id))
        if name == "occupancy":
            return Fact(say("someone") if true else say("nobody"), place, merges=False)
        some, every = {
            "windows.open": (template("a window {place}"), template("every window {place}")),
            "doors.open": (template("a door {place}"), template("every door {place}")),
        }.get(name, ("", ""))
        if some:
            place = say("of the house") if id == WHOLE_HOUSE else place
            return Fact(say(some if true else every, place=place), say(_OPEN[not true]), merges=False)
        return Fact(self.labels.reading((id, name)), say("on") if true else say("off"))

    def _about(self, read: ConditionV1, state: str) -> Fact:
        if group := self.groups.get(read.entity_id):
            return Fact(group, state, self.group_number, merges=self.group_number > 1)
        whole = read.property == AVAILABLE
        return Fact(self.labels.device(read.entity_id) if whole else self.labels.owner(key_of(read)), state)

    def of_comparison(self, node: ConditionV1, true: bool) -> Fact:
        left, op, right = sides_of(node)
        op = op if true else NEGATED[op]
        if op in ("==", "!="):
            return self.of_choice(left, [right], op == "==")
        if left.op in ("min", "max") and not is_scale(left) and (left.op == "min") == (op in (">", ">=")):
            subject = self._each_of(left)
            return Fact(subject, say(BOUNDS[op], value=self.value(right, left)), merges=False)
        timed = key_of(left) in (_DATE, _MONTH) or self._kind(left) is ValueKind.TIME_OF_DAY
        return self.of_value(left, say((_MOMENTS if timed else BOUNDS)[op], value=self.value(right, left)))

    def _each_of(self, extreme: ConditionV1) -> str:
        keys = [key_of(arg) for arg in extreme.args]
        if len({name for _, name in keys}) == 1 and all(id in self.labels.layout.entities for id, _ in keys):
            owners = language.all_of([self.labels.owner(key) for key in keys])
            if keys[0][0] != HOUSE:
                return self.labels.reading(keys[0], say("each of {values}", values=owners))
        return say("each of {values}", values=language.all_of([self.value(arg, extreme) for arg in extreme.args]))

    def of_choice(self, left: ConditionV1, choices: list[ConditionV1], true: bool) -> Fact:
        """Return the fact that a reading is one of these choices, or none of them."""
        value = language.one_of([self.value(choice, left) for choice in choices]) or say("nothing")
        spec = self.labels.spec(key_of(left)) if left.op == "read" else None
        if key_of(left) == ("time", "fortnight"):
            state = say("week {value} of the fortnight", value=value)
            return Fact(say("it"), state if true else say("not {value}", value=state), merges=False)
        if any(choice.entity_id == PLAN for choice in choices):
            return self._about(left, say("following the plan") if true else say("not following the plan"))
        if spec and spec.event:
            quoted = [say("“{title}”", title=self.value(choice, left)) for choice in choices]
            state = template("pressed with {value}") if true else template("not pressed with {value}")
            return self._about(left, say(state, value=language.one_of(quoted)))
        if left.op == "read" and left.entity_id != HOUSE and not left.entity_id.startswith(AREA):
            constant = all(choice.op in ("const", "prefer", "if") or choice.entity_id == HOUSE for choice in choices)
            if constant and left.property in _LEVELS:
                state = say(_LEVELS[left.property], value=value)
                return self._about(left, state if true else say("not {value}", value=state))
        if not all(choice.op in ("const", "prefer", "if", "was", *_SUMS) or is_scale(choice) for choice in choices):
            value = say("the same as {value}", value=value)
        return self.of_value(left, say(BOUNDS["==" if true else "!="], value=value))

    def of_value(self, node: ConditionV1, state: str) -> Fact:
        if key_of(node) in (_DATE, _MONTH, _WEEKDAY, ("sun", "phase")):
            return Fact(say("it"), state, merges=False)
        return Fact(self.value(node), state, merges=False)

    def of_span(self, node: ConditionV1, true: bool) -> Fact:
        start, end = node.args[1:]
        first = self._span_end(start)
        last = self._span_end(end)
        if start.op == "const" and start.value == 0:
            state = say(_MOMENTS["<" if true else ">="], value=last)
        elif end.op == "const" and end.value == DAY:
            state = say(_MOMENTS[">=" if true else "<"], value=first)
        else:
            state = first if _lasts_a_minute(start, end) else say("between {low} and {high}", low=first, high=last)
            state = state if true else say("not {value}", value=state)
        return Fact(say("it"), state, merges=False)

    def _span_end(self, end: ConditionV1) -> str:
        if end.op == "const":
            return time_of_day(number_in(end))
        time = self.value(end.args[0])
        offset = number_in(end.args[1])
        shifted = template("{span} after {time}") if offset > 0 else template("{span} before {time}")
        return say(shifted, span=span(abs(offset)), time=time) if offset else time

    def value(self, node: ConditionV1, beside: ConditionV1 | None = None) -> str:
        """A reading, a sum or a constant. A constant takes its form and unit from what it stands `beside`."""
        match node.op:
            case "const":
                return self._constant(node, beside)
            case "read":
                return self.labels.reading(key_of(node), self.groups.get(node.entity_id, ""))
            case "was" if beside and beside.op == "read" and key_of(beside) == key_of(node.args[0]):
                return say("what it was before")
            case "was":
                return say("what {value} was before", value=self.value(node.args[0]))
            case "level":
                return self.value(node.args[0], beside)
            case "if":
                first, second = (self.value(arg, beside) for arg in node.args[:2])
                return self.of_branches(first, second, node.args[2])
            case "prefer":
                usual, learned = (self.value(arg, beside) for arg in node.args[:2])
                return say("{usual} (or {learned}, where that was learned)", usual=usual, learned=learned)
            case "min" if is_scale(node):
                (line, low) = node.args[0].args
                high = node.args[1]
                return say(
                    "between {low} and {high}, in step with {reading}",
                    low=self.value(low, beside),
                    high=self.value(high, beside),
                    reading=self.value(line.args[0].args[0].args[0]),
                )
            case "min" | "max" | "list":
                values = language.all_of([self.value(arg, beside or node) for arg in node.args])
                form = {"min": template("the lowest of {values}"), "max": template("the highest of {values}")}
                return say(form[node.op], values=values) if node.op in form else values
            case "abs" if node.args[0].op == "-":
                left, right = (self.value(arg, node.args[0].args[0]) for arg in node.args[0].args)
                return say("the difference between {left} and {right}", left=left, right=right)
            case "abs":
                return say("the size of {value}", value=self.value(node.args[0]))
            case "-" if node.args[0].value == 0 and node.args[1].op == "const":
                return self._constant(ConditionV1("const", value=-number_in(node.args[1])), beside)
            case op if op in _SUMS:
                left, right = (self._term(arg, node, beside) for arg in node.args)
                return say(_SUMS[op], left=left, right=right)
        return self.of_truth(node)

    @abstractmethod
    def of_truth(self, node: ConditionV1) -> str:
        """A condition or a count where a value is expected."""

    @abstractmethod
    def of_branches(self, first: str, second: str, test: ConditionV1) -> str:
        """The two sides of an `if`, already in words, with the test that chooses between them."""

    def _term(self, term: ConditionV1, whole: ConditionV1, beside: ConditionV1 | None) -> str:
        if term.op == "const":
            unit = self._unit(whole) if whole.op in ("+", "-") else None
            return amount(number_in(term), CELSIUS_APART if unit == CELSIUS else unit)
        text = self.value(term, beside)
        return f"({text})" if term.op in _SUMS and (whole.op != "+" or term.op != "+") else text

    def _constant(self, node: ConditionV1, beside: ConditionV1 | None) -> str:
        value = node.value
        key = key_of(beside) if beside else None
        if isinstance(value, bool):
            return say("on") if value else say("off")
        if isinstance(value, str):
            if key == _WEEKDAY and value in language.WEEKDAYS:
                return say(language.WEEKDAYS[value])
            if key == _DATE:
                return language.day_of_year(int(value[:2]), int(value[3:]))
            if key and key[1] == "color" and node.text:
                return as_typed(node.text.strip("'\""))
            return as_typed(value.replace("_", " ") if value.islower() else value)
        number = number_in(node)
        if key == _MONTH and number in range(1, 13):
            return say(language.MONTHS[int(number) - 1])
        if beside and self._kind(beside) is ValueKind.TIME_OF_DAY:
            return time_of_day(number)
        return amount(number, self._unit(beside) if beside else None)

    def _kind(self, node: ConditionV1) -> ValueKind | None:
        spec = self.labels.spec(key_of(node)) if node.op == "read" else None
        return spec.kind if spec else None

    def _unit(self, node: ConditionV1) -> str | None:
        if node.op in ("read", "level"):
            spec = self.labels.spec(key_of(node))
            return spec.unit if spec else None
        if node.op not in ("+", "-", "min", "max", "abs", "was"):
            return None
        units = [unit for arg in node.args if (unit := self._unit(arg))]
        return CELSIUS_APART if node.op == "-" and units == [CELSIUS, CELSIUS] else next(iter(units), None)


def is_scale(node: ConditionV1) -> bool:
    """Whether it is what `scale()` stands for: a straight line between a `min` and a `max`."""
    return node.op == "min" and node.text.startswith("scale(")


def number_in(node: ConditionV1) -> float:
    return node.value if isinstance(node.value, int | float) else 0


def _lasts_a_minute(start: ConditionV1, end: ConditionV1) -> bool:
    if start.op == "const" or end.op == "const":
        return start.op == end.op and number_in(end) - number_in(start) == 60
    return key_of(start.args[0]) == key_of(end.args[0]) and number_in(end.args[1]) - number_in(start.args[1]) == 60
