"""From the text that a template picked to a property's value.

A parser returns the value, None for a device that says it does not know, or `NOTHING` for text that is not about
this property. It raises `UnreadableError` for text that should have been a value.
"""

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias, cast

from engine_sdk import PropertySpec, Value
from engine_sdk.units import Unit
from integrations.mqtt.payload import UnreadableError, parse_json, tidy
from integrations.mqtt.templates import Null

Parse: TypeAlias = Callable[[str], Value]

NOTHING = cast(Value, object())
OVERSHOOT = 25  # percent past either end of a scale that still counts as that end

_NO_VALUE = frozenset({"none", "null", "nan", "-nan", "unknown", "unavailable"})
_PLAIN_WORDS = frozenset({"on", "off", "true", "false", "1", "0"})


def text(said: str) -> Value:
    return None if said == "None" else tidy(said)


def number(said: str) -> float | None:
    try:
        value = float(said)
    except ValueError:
        value = math.nan
    if math.isfinite(value):
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    if said.lower() in _NO_VALUE:
        return None
    raise UnreadableError("the value is not a number")


def percent(level: float) -> float:
    if not -OVERSHOOT <= level <= 100 + OVERSHOOT:
        raise UnreadableError("the value is far outside its scale")
    return min(max(level, 0), 100)


@functools.lru_cache(maxsize=1024)
def measure(unit: Unit, spec: PropertySpec) -> Parse:
    low = -math.inf if spec.minimum is None else spec.minimum

    def parse(said: str) -> Value:
        if (theirs := number(said)) is None:
            return None
        value = unit.ours(theirs)
        if spec.maximum == 100:
            return percent(value)
        if value < low or not math.isfinite(value):
            raise UnreadableError("the value is impossible")
        return value

    return parse


@dataclass(frozen=True, slots=True)
class Scale:
    """A device's own range for what the hub has in percent."""

    zero: float
    full: float

    def __call__(self, said: str) -> float | None:
        value = number(said)
        return None if value is None else round(percent((value - self.zero) * 100 / (self.full - self.zero)), 1)

    def raw(self, level: float) -> int:
        return round(self.zero + level * (self.full - self.zero) / 100)

    @property
    def step(self) -> float:
        return 100 / abs(self.full - self.zero)


def _folded(word: str) -> str:
    try:
        return repr(float(word))
    except ValueError:
        return word.strip().casefold()


@functools.lru_cache(maxsize=1024)
def words(*meanings: tuple[str | None, Value], others_ignored: bool = False) -> Parse:
    """Match a device's words: exactly if possible, else whatever their case, and numbers by value."""
    exact = {word: value for word, value in reversed(meanings) if word is not None}
    loose = {_folded(word): value for word, value in exact.items()}

    def parse(said: str) -> Value:
        if said in exact:
            return exact[said]
        if said == "None":  # JSON's null, which is not an option spelt "none"
            return None
        if (folded := _folded(said)) in loose:
            return loose[folded]
        if folded in _NO_VALUE:
            return None
        if others_ignored:
            return NOTHING
        raise UnreadableError(f"the value is none of {tidy(', '.join(reversed(exact)))}")

    return parse


def on_off(on: str | None, off: str | None) -> Parse:
    # Sensors behind a radio bridge share one topic and each know their own codes, so other codes are no fault.
    plain = str(on).lower() in _PLAIN_WORDS and str(off).lower() in _PLAIN_WORDS
    return words((on, True), (off, False), others_ignored=not plain)


def one_of(options: tuple[str, ...], *, others_ignored: bool = False) -> Parse:
    parse = words(*((option, tidy(option)) for option in options), others_ignored=others_ignored)
    return (lambda said: None if isinstance(said, Null) else parse(said)) if "None" in options else parse


def fields(said: str) -> Mapping[str, Any] | None:
    """The JSON object that the text is, if it is one."""
    return parse_json(said) if said.startswith("{") else None


def field(name: str, parse: Parse, *, or_bare: bool = True) -> Parse:
    """Return a parser for a value that may come bare or as one key of a JSON object."""

    def parse_field(said: str) -> Value:
        if (found := fields(said)) is None:
            return parse(said) if or_bare else NOTHING
        return parse(str(found[name])) if name in found else NOTHING

    return parse_field
