"""JSON that others wrote, parsed within a bound on memory. The hub and its integrations share this; it is no API.

A limit in bytes is not enough: in memory `[[],[],[]]` takes twenty times its length, and `[[[[]]]]` forty.
"""

import json
from collections.abc import Callable
from typing import Any

MAX_MEMORY = 192 * 2**20
# The most that CPython spends on what each mark begins: a dict, a list, a value, and a key that no other dict shares.
_COSTS = {b"{": 200, b"[": 140, b",": 70, b":": 130}
# In UTF-8, a character past Latin-1 begins with a byte of 0xC4 or more, and an emoji with one of 0xF0 or more.
_BELOW_C4 = bytes(range(0xC4))
_BELOW_F0 = bytes(range(0xF0))
_MOST_PER_BYTE = 208


class JsonTooLargeError(ValueError):
    """Parsing this JSON could take more memory than is allowed."""


def parse_json(data: bytes, *, max_memory: int = MAX_MEMORY, parse_int: Callable[[str], Any] | None = None) -> Any:
    """Parse JSON within a bound on memory. Raises `ValueError` for any fault, including nesting that is too deep."""
    if len(data) * _MOST_PER_BYTE > max_memory and memory_for(data) > max_memory:
        raise JsonTooLargeError(f"JSON that could take more than {max_memory / 2**20:g} MiB of memory")
    try:
        return json.loads(data.decode("utf-8-sig", "surrogatepass"), parse_int=parse_int)
    except RecursionError:
        raise ValueError("JSON that is nested too deep") from None


def memory_for(data: bytes) -> int:
    """An upper estimate in bytes, made without parsing. Marks inside strings count too."""
    return len(data) * _text_cost(data) + sum(cost * data.count(mark) for mark, cost in _COSTS.items())


def _text_cost(data: bytes) -> int:
    """Return the bytes of memory that each byte of this text will take.

    The text is held decoded and again as strings, and one wide character widens its whole string.
    """
    wide = data.translate(None, delete=_BELOW_C4)
    if wide.translate(None, delete=_BELOW_F0) or b"\\ud" in data or b"\\uD" in data:
        return 8
    escapes = data.count(b"\\u")
    if wide or escapes > data.count(b"\\u00"):
        return 4
    return 3 if escapes or not data.isascii() else 2
