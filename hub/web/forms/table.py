"""What the forms for a table have in common, and how an edit touches only what was edited."""

import json
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, Self

from hub.errors import Cause, Refusal
from hub.sentences.language import say
from hub.web.forms.fields import Fields
from hub.web.forms.things import Things
from hub.words import fold

Keys = Mapping[str, Any]


class TableForm(Fields):
    name: str = ""
    """Typed only for a new one."""

    @classmethod
    @abstractmethod
    def of(cls, keys: Keys, things: Things) -> Self:
        """From a table that is valid, or empty."""

    @abstractmethod
    def keys(self, things: Things) -> dict[str, Any]:
        """Every key that the form has fields for, with None for one that is not given."""

    def tidy(self, things: Things) -> list[str]:
        """Fill in the rows that were just added. Returns remarks on that."""
        return []

    def check(self, things: Things) -> None:
        """Refuse, in the form's own words, what `setup` would refuse in those of a file."""

    def lines(self, things: Things) -> list[str]:
        """What it says in everyday words, apart from what a goal's own sentence makes plain."""
        return []

    def usual_name(self) -> str:
        """For a new one whose name was left empty."""
        return ""


def with_high_risk(allowed: list[str], high_risk: bool) -> list[str] | None:
    return [*allowed, *["high_risk"] * high_risk] or None


def opened_keys(posted: str) -> Keys:
    """The keys that a form gave when it was opened, which it carries along as JSON."""
    try:
        return dict(json.loads(posted or "{}"))
    except (ValueError, TypeError, RecursionError):
        raise Refusal(Cause.INVALID_VALUE, say("this form cannot be read")) from None


def edits(new: Keys, opened: Keys, shown: Keys, written: Keys) -> dict[str, Any]:
    """The keys that were edited since the form was `opened`.

    `shown` is how the form would write the table that the file now has as `written`.
    """
    edited = (key for key in new if new[key] != opened.get(key))
    return {key: _as_written(new[key], shown.get(key), written.get(key)) for key in edited}


def _as_written(new: Any, shown: Any, written: Any) -> Any:
    """The parts that mean the same as before keep the owner's spelling."""
    if new == shown:
        return written
    if isinstance(new, dict) and isinstance(shown, dict) and isinstance(written, dict):
        folded = {fold(key): value for key, value in written.items()}
        return {key: _as_written(value, shown.get(key), folded.get(key)) for key, value in new.items()}
    if all(isinstance(each, list) for each in (new, shown, written)) and len(shown) == len(written):
        return [written[shown.index(item)] if item in shown else item for item in new]
    return new
