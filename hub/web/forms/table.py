"""What the forms for a table have in common, and how an edit touches only what was edited."""

import contextlib
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, Self

from engine_sdk.outside_json import parse_json
from hub.errors import Cause, Refusal
from hub.sentences.language import say
from hub.web.forms.fields import Fields, listed
from hub.web.forms.things import FormSubjects
from hub.words import fold

Keys = Mapping[str, Any]


class TableForm(Fields):
    name: str = ""
    """Typed only for a new one."""

    @classmethod
    @abstractmethod
    def of(cls, keys: Keys, things: FormSubjects) -> Self:
        """Fill the form from a table that is valid or empty."""

    @abstractmethod
    def keys(self, things: FormSubjects) -> dict[str, Any]:
        """Every key that the form has fields for, with None for one that is not given."""

    def tidy(self, things: FormSubjects) -> list[str]:
        """Fill in the rows that were just added. Returns remarks on that."""
        return []

    def check(self, things: FormSubjects) -> None:
        """Refuse, in the form's own words, what `setup` would refuse in those of a file."""

    def lines(self, things: FormSubjects) -> list[str]:
        """What it says in everyday words, apart from what a goal's own sentence makes plain."""
        return []

    def usual_name(self) -> str:
        """Return the name for a new table whose name was left empty."""
        return ""


def with_high_risk(allowed: list[str], high_risk: bool) -> list[str] | None:
    return [*allowed, *["high_risk"] * high_risk] or None


def opened_keys(posted: str) -> Keys:
    """The keys that a form gave when it was opened, which it carries along as JSON."""
    try:
        return dict(parse_json(posted.encode() or b"{}"))
    except (ValueError, TypeError):
        raise Refusal(Cause.INVALID_VALUE, say("this form cannot be read")) from None


def edits(form: TableForm, opened: Keys, written: Keys, things: FormSubjects) -> dict[str, Any]:
    """The keys that were edited since the form was `opened`. The file has the table as `written` now.

    Within an edited list or table, the parts that mean the same as before keep the owner's spelling.
    """

    def shown(key: str, value: object) -> Any:
        return form.of({**written, key: value}, things).keys(things)[key]

    changes = {key: new for key, new in form.keys(things).items() if new != opened.get(key)}
    for key, new in changes.items():
        old = written.get(key)
        if isinstance(new, dict) and isinstance(old, dict):
            same = {fold(name): value for name, value in old.items()}
            before = shown(key, old) or {}
            changes[key] = {name: same[name] if value == before.get(name) else value for name, value in new.items()}
        elif isinstance(new, list) and isinstance(old, list):
            for item in old:
                with contextlib.suppress(ValueError, Refusal):  # it cannot stand alone
                    new = _with_item(new, item, listed(shown(key, [item])))
            changes[key] = new
    return changes


def _with_item(items: list[Any], item: object, parts: list[Any]) -> list[Any]:
    """The item in the place of the parts that a form makes of it, if all of those are still there."""
    if not parts or any(part not in items for part in parts):
        return items
    return [item if other == parts[0] else other for other in items if other not in parts[1:]]
