"""How large a template's values may grow."""

import re
import string
from collections.abc import Mapping
from typing import Any, TypeVar

from integrations.mqtt.payload import MAX_PAYLOAD_BYTES

MAX_SIZE = 2 * MAX_PAYLOAD_BYTES

_PERCENT_FIELD = re.compile(r"%%|%(?:\(\w*\))?([-#+ .*\d(]*)")
_WIDE = re.compile(r"[*{(]|\d{4}")
_Value = TypeVar("_Value")


def require(small_enough: bool) -> None:
    if not small_enough:
        raise OverflowError("a value grows too large")


def size(value: Any) -> int:
    """Roughly the length of its text. A part that occurs twice counts twice."""
    if isinstance(value, str | bytes):
        return len(value) + 1
    if isinstance(value, int):
        require(value.bit_length() <= 4096)
    if not isinstance(value, list | tuple | Mapping):
        return 1
    total = 1
    for item in value.items() if isinstance(value, Mapping) else value:
        require((total := total + size(item)) <= MAX_SIZE)
    return total


def bounded(value: _Value) -> _Value:
    require(size(value) <= MAX_SIZE)
    return value


def check_percent_format(pattern: str | bytes, arguments: Any) -> None:
    _check_fields(_PERCENT_FIELD.findall(str(pattern)), arguments)


def check_brace_format(pattern: str, arguments: Any) -> None:
    _check_fields([spec for _, _, spec, _ in string.Formatter().parse(pattern) if spec is not None], arguments)


def _check_fields(specs: list[str], arguments: Any) -> None:
    """Refuse a format field that is wider than 999, or takes its width from an argument."""
    require(not any(map(_WIDE.search, specs)) and len(specs) * (size(arguments) + 999) <= MAX_SIZE)
