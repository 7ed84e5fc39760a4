"""A form's fields as a tree. The field `when.rows.0.value` is `form.when.rows[0].value`, still as it was typed.

Rows come and go by posting the form: the button `remove` or `add` names a place in the tree, and so does a list to
choose from, such as `add:when.rows`.
"""

import math
from collections.abc import Iterator, Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from hub.errors import Cause, Refusal
from hub.sentences.language import say
from hub.words import parse_duration, parse_time_of_day

MAX_DEPTH = 8
MAX_ROWS = 300
_CHOSEN = "add:"


class Fields(BaseModel):
    model_config = ConfigDict(defer_build=True, str_strip_whitespace=True)

    @classmethod
    def posted(cls, form: Mapping[str, str]) -> Self:
        tree: dict[str, Any] = {}
        try:
            for name, value in form.items():
                if not name.startswith(_CHOSEN) and name != form.get("remove"):
                    path, _, key = name.rpartition(".")
                    _branch(tree, path)[key] = value
            if gone := form.get("remove"):
                path, _, key = gone.rpartition(".")
                _branch(tree, path).pop(key, None)
            for path, row in _added(form):
                rows = _branch(tree, path)
                rows[str(max(map(int, rows), default=0) + 1)] = row
            return cls.model_validate(_with_lists(tree) or {})
        except (ValidationError, ValueError, TypeError, AttributeError):
            cause = say("this form cannot be read, or has more than {count} rows", count=MAX_ROWS)
            raise Refusal(Cause.INVALID_VALUE, cause) from None


class NameRow(Fields):
    """A row that holds one name or word."""

    thing: str = ""


def changes_rows(form: Mapping[str, str]) -> bool:
    return "remove" in form or any(_added(form))


def _added(form: Mapping[str, str]) -> Iterator[tuple[str, dict[str, str]]]:
    if path := form.get("add"):
        yield path, {"thing": ""}
    for name, value in form.items():
        if name.startswith(_CHOSEN) and value:
            yield name.removeprefix(_CHOSEN), {"thing": value}


def _branch(tree: dict[str, Any], path: str) -> dict[str, Any]:
    if path.count(".") > MAX_DEPTH:
        raise ValueError(path)
    for key in filter(None, path.split(".")):
        tree = tree.setdefault(key, {})
    return tree


def _with_lists(tree: object) -> object:
    if not isinstance(tree, dict):
        return tree
    if not all(key.isdecimal() for key in tree):
        return {key: _with_lists(value) for key, value in tree.items() if value != {}}
    if len(tree) > MAX_ROWS:
        raise ValueError(len(tree))
    return [_with_lists(tree[key]) for key in sorted(tree, key=int)]


def mistake(label: str, text: str) -> Refusal:
    return Refusal(Cause.INVALID_VALUE, say("{label}: {text}", label=label, text=text))


def number(label: str, typed: str) -> float:
    """Parse a number with a point or a comma. A whole number becomes an `int`, so that it is written as one."""
    try:
        value = float(typed.replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise mistake(label, say("give a number"))
    return int(value) if value.is_integer() else value


def span(label: str, typed: str) -> str | None:
    """A duration as a file has it, or None if nothing was typed. A bare number is minutes."""
    text = typed.replace(",", ".")
    text += "m" if text.replace(".", "").isdecimal() else ""
    try:
        return text if text and parse_duration(text) >= 0 else None
    except ValueError:
        raise mistake(label, say("give a time such as 30s, 5m or 1h30m")) from None


def clock(label: str, typed: str) -> str:
    try:
        parse_time_of_day(typed)
    except ValueError:
        raise mistake(label, say("give a time of day")) from None
    return typed


def listed(written: object) -> list[Any]:
    """Return the value of a key that takes one item or a list, as a list."""
    return [] if written is None else written if isinstance(written, list) else [written]


def typed(value: object) -> str:
    """A file's value, as a field holds it."""
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
