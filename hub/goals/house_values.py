"""`[house.NAME]`: a choice, a number, a time, a flag or a derived reading, and what each can be set to."""

import contextlib
import functools
import itertools
import math
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainValidator, StrictFloat, model_validator

from engine_sdk import PropertySpec, Value, ValueKind
from hub.goals.schedules import DAYS, EVERY_DAY, ScheduleEntry, parse_days
from hub.goals.syntax import Condition
from hub.toml_file import StrictTable
from hub.words import DAY, fold, listing, parse_time_of_day, presentable, spell, suggestion

MAX_CHOICES = 100
MAX_CHOICE_LENGTH = 80
MAX_ENTRIES = 200
LARGEST = 1e12
_TRUTHS = dict.fromkeys(("true", "on", "yes", "t", "y", "1"), True) | dict.fromkeys(
    ("false", "off", "no", "f", "n", "0"), False
)
_KINDS = {"choice": ValueKind.TEXT, "number": ValueKind.NUMBER, "time": ValueKind.TIME_OF_DAY}
_ENTRY = '{ from = "06:30", value = 21, days = ["mon"] }'


def _choices(typed: object) -> tuple[str, ...]:
    if not (isinstance(typed, list) and typed and all(isinstance(choice, str) for choice in typed)):
        raise ValueError('must be a list of words in quotes, as ["home", "away"]')
    choices = tuple(choice.strip() for choice in typed)
    if len(choices) > MAX_CHOICES:
        raise ValueError(f"takes at most {MAX_CHOICES} choices")
    if not all(0 < len(choice) <= MAX_CHOICE_LENGTH and choice.isprintable() for choice in choices):
        raise ValueError(f"a choice is one line of 1 to {MAX_CHOICE_LENGTH} characters")
    if len({choice.casefold() for choice in choices}) < len(choices):
        raise ValueError("has the same choice twice")
    return choices


def _entries(typed: object) -> tuple[ScheduleEntry, ...]:
    if not (isinstance(typed, list) and all(isinstance(entry, dict) for entry in typed)):
        raise ValueError(f"must be a list of entries, as [{_ENTRY}]")
    if len(typed) > MAX_ENTRIES:
        raise ValueError(f"takes at most {MAX_ENTRIES} entries")
    entries = tuple(_entry({fold(key): value for key, value in entry.items()}) for entry in typed)
    for one, other in itertools.combinations(entries, 2):
        if one.start == other.start and one.value != other.value and (days := one.days & other.days):
            raise ValueError(f"two entries begin at {clock_text(one.start)} on {DAYS[min(days)]}")
    return entries


def _entry(keys: dict[str, Any]) -> ScheduleEntry:
    if unknown := sorted(keys.keys() - {"from", "value", "days"}):
        raise ValueError(f"an entry has no key {unknown[0]!r}{suggestion(unknown[0], ('from', 'value', 'days'))}")
    if not {"from", "value"} <= keys.keys():
        raise ValueError(f"each entry needs from and value, as {_ENTRY}")
    if (start := parse_time_of_day(str(keys["from"]))) == DAY:
        raise ValueError('an entry at midnight is from = "00:00"')
    return ScheduleEntry(start, parse_days(keys["days"]) if "days" in keys else EVERY_DAY, keys["value"])


def clock_text(seconds: Value) -> str:
    return str(presentable(seconds, PropertySpec(ValueKind.TIME_OF_DAY))).removesuffix(":00")


Bound = Annotated[StrictFloat, Field(ge=-LARGEST, le=LARGEST)]


class ValueText(StrictTable):
    """The keys of `[house.NAME]`. With none of them it is a flag."""

    choices: Annotated[tuple[str, ...], PlainValidator(_choices)] = ()
    min: Bound | None = None
    max: Bound | None = None
    step: Annotated[StrictFloat, Field(ge=1e-6, le=LARGEST)] | None = None
    unit: Annotated[str, Field(max_length=20)] | None = None
    default: Any = None
    schedule: Annotated[tuple[ScheduleEntry, ...], PlainValidator(_entries)] = ()
    derived: Condition | None = Field(default=None, alias="is")

    @functools.cached_property
    def kind(self) -> Literal["choice", "number", "time", "flag", "derived"]:
        sample = self.schedule[0].value if self.default is None and self.schedule else self.default
        if self.derived or self.choices:
            return "derived" if self.derived else "choice"
        if self.model_fields_set & {"min", "max", "step", "unit"} or type(sample) in (int, float):
            return "number"
        return "time" if isinstance(sample, str) else "flag"

    @functools.cached_property
    def spec(self) -> PropertySpec:
        kind = _KINDS.get(self.kind, ValueKind.BOOLEAN)
        return PropertySpec(kind, self.unit, self.min, self.max, options=self.choices, step=self.step)

    @functools.cached_property
    def entries(self) -> tuple[ScheduleEntry, ...]:
        return tuple(entry._replace(value=fit(entry.value, self.spec)) for entry in self.schedule)

    @functools.cached_property
    def initial(self) -> Value:
        if self.default is not None:
            return fit(self.default, self.spec)
        if self.kind == "number":
            return nearest(self.min or 0, self.spec)
        if self.kind == "time":
            return self.entries[0].value
        return self.choices[0] if self.choices else None if self.derived else False

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        given = self.model_fields_set
        if self.derived and (extra := sorted(given - {"derived", "unit"})):
            raise ValueError(f"a value with is follows from other readings; leave out {extra[0]}")
        if self.derived and any(node.op == "was" for node in self.derived.walk()):
            raise ValueError("was() is a value from when a goal's guard rose, so is cannot use it")
        if self.choices and (extra := sorted(given & {"min", "max", "step", "unit"})):
            raise ValueError(f"give choices or {extra[0]}, not both")
        if self.min is not None and self.max is not None and self.min >= self.max:
            raise ValueError("min must be less than max")
        typed = [("default", self.default)] * (self.default is not None)
        for key, value in (*typed, *(("schedule", entry.value) for entry in self.schedule)):
            try:
                fit(value, self.spec)
            except ValueError as error:
                advice = "; for words, add choices" if self.kind == "time" else ""
                raise ValueError(f"in {key}, {error}{advice}") from None
        return self


def fit(typed: object, spec: PropertySpec) -> Value:
    """Convert what a person or a file gave into a value. Raises `ValueError`, in words for the owner."""
    text = spell(typed).strip()[:200]
    if spec.kind is ValueKind.BOOLEAN:
        if text.lower() not in _TRUTHS:
            raise ValueError(f"{text!r} is neither true nor false")
        return _TRUTHS[text.lower()]
    if spec.kind is ValueKind.TIME_OF_DAY:
        return parse_time_of_day(text) % DAY
    if spec.kind is ValueKind.NUMBER:
        return _number(repr(typed) if isinstance(typed, float) else text, spec)
    for spelling in str.casefold, fold:
        if len(found := [option for option in spec.options if spelling(option) == spelling(text) != ""]) == 1:
            return found[0]
    raise ValueError(f"{text!r} is not one of {listing(spec.options, 12)}{suggestion(text, spec.options)}")


def _number(text: str, spec: PropertySpec) -> float:
    number = math.nan
    with contextlib.suppress(ValueError):
        number = float(text.removesuffix(spec.unit or ""))
    if not math.isfinite(number):
        raise ValueError(f"{text!r} is not a number, written with a point")
    low, high = _range(spec)
    if not low <= number <= high:
        side = f"below the least, {spell(low)}" if number < low else f"above the most, {spell(high)}"
        raise ValueError(f"{spell(number)} is {side}")
    if abs((near := nearest(number, spec)) - number) > 1e-6:
        raise ValueError(f"{spell(number)} is between steps of {spell(spec.step)}; the nearest is {spell(near)}")
    return near


def nearest(number: float, spec: PropertySpec) -> float:
    """The closest number that is in range and on a step. Steps count from the least, and the most is one too."""
    low, high = _range(spec)
    if spec.step and number < high:
        base = spec.minimum or 0
        number = base + round((number - base) / spec.step) * spec.step
    number = round(min(max(number, low), high), 6)
    return int(number) if number == int(number) else number


def _range(spec: PropertySpec) -> tuple[float, float]:
    return -LARGEST if spec.minimum is None else spec.minimum, LARGEST if spec.maximum is None else spec.maximum


def shown(value: Value, spec: PropertySpec) -> Value:
    """Return the value as a person types it and as JSON has it. A time of day becomes `06:30`."""
    return clock_text(value) if spec.kind is ValueKind.TIME_OF_DAY and value is not None else value
