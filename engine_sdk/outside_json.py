"""JSON that others wrote, parsed within a bound on memory. The hub and its integrations share this; it is no API.

A limit in bytes is not enough: in memory `[[],[],[]]` takes twenty times its length, and `[[[[]]]]` forty.
"""

import json
from collections.abc import Callable
from typing import Any

MAX_MEMORY = 192 * 2**20
# The most that CPython spends on what each mark begins: a dict, a list, a value, and a key that no other dict shares.
_COSTS = {b"{": 200, b"[": 140, b",": 70, b":": 130}
# One such character makes Python keep its whole string at four bytes a character.
_WIDEST = (b"\xf0", b"\xf1", b"\xf2", b"\xf3", b"\xf4", b"\\ud", b"\\uD")
_MOST_PER_BYTE = 208


class JsonTooLargeError(ValueError):
    """It could take more memory than is allowed."""


def parse_json(data: bytes, *, max_memory: int = MAX_MEMORY, parse_int: Callable[[str], Any] | None = None) -> Any:
    """Raises `ValueError` for all that is wrong with it, nesting that is too deep included."""
    if len(data) * _MOST_PER_BYTE > max_memory and memory_for(data) > max_memory:
        raise JsonTooLargeError(f"JSON that could take more than {max_memory / 2**20:g} MiB of memory")
    try:
        return json.loads(data.decode("utf-8-sig", "surrogatepass"), parse_int=parse_int)
    except RecursionError:
        raise ValueError("JSON that is nested too deep") from None


def memory_for(data: bytes) -> int:
    """An upper estimate in bytes, made without parsing. Marks inside strings count too."""
    text = 2 * _character_width(data) * len(data)  # once decoded, and once more as the strings within it
    return text + sum(cost * data.count(mark) for mark, cost in _COSTS.items())


def _character_width(data: bytes) -> int:
    if any(mark in data for mark in _WIDEST):
        return 4
    return 1 if data.isascii() and b"\\u" not in data else 2
