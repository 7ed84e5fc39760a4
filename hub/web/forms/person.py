"""The form for `[person.NAME]`."""

import contextlib
from typing import Any, Self

from pydantic import Field

from hub.errors import Refusal
from hub.goals.people import is_address
from hub.sentences import language
from hub.sentences.language import say
from hub.web.forms.fields import NameRow, listed, mistake, span, typed
from hub.web.forms.table import Keys, TableForm
from hub.web.forms.things import FormSubjects, Menu
from hub.words import parse_duration
from hub.world.people import TRACKER_TYPES
from hub.world.trackers import find_tracker


class PersonForm(TableForm):
    """The form for a person and their trackers."""

    trackers: list[NameRow] = Field(default_factory=list)
    addresses: list[NameRow] = Field(default_factory=list)
    away_after: str = ""

    @classmethod
    def of(cls, keys: Keys, things: FormSubjects) -> Self:
        names = [name.strip() for name in listed(keys.get("trackers"))]
        return cls(
            trackers=[NameRow(thing=name) for name in names if not is_address(name)],
            addresses=[NameRow(thing=name) for name in names if is_address(name)],
            away_after=typed(keys.get("away_after")),
        )

    def keys(self, things: FormSubjects) -> dict[str, Any]:
        names = dict.fromkeys(item.thing for item in (*self.trackers, *self.addresses) if item.thing)
        return {"trackers": list(names) or None, "away_after": span(say("Away after"), self.away_after)}

    def check(self, things: FormSubjects) -> None:
        if any(item.thing and not is_address(item.thing) for item in self.addresses):
            raise mistake(say("Address on the Wi-Fi"), say("give one such as 192.168.1.23"))

    def lines(self, things: FormSubjects) -> list[str]:
        lines = [say("Home while {tracker} says so", tracker=things.label(item.thing)) for item in self.trackers]
        lines += (say("Home while {address} answers", address=item.thing) for item in self.addresses if item.thing)
        if wait := span("", self.away_after):
            lines.append(say("Away after {span}", span=language.span(parse_duration(wait))))
        return lines or [say("No phone or address")]

    @staticmethod
    def menu(things: FormSubjects) -> Menu:
        layout = things.layout
        phones: dict[str, str] = {}
        others: dict[str, str] = {}
        for id in sorted(layout.devices, key=layout.names.label):
            with contextlib.suppress(Refusal):
                part = layout.entities[find_tracker(layout, layout.names.of(id))[0]]
                (phones if part.entity_type in TRACKER_TYPES else others)[layout.names.of(id)] = layout.names.label(id)
        menu = {say("Phones and people"): phones, say("Key fobs and sensors"): others}
        return {heading: names for heading, names in menu.items() if names}
