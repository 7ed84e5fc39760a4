"""How things should be, as a card for each thing. What no card can say stays a card of text."""

import ast
import contextlib
from collections.abc import Iterable
from typing import Self

from pydantic import Field

from hub.control.household.scenes import as_it_is
from hub.errors import Refusal
from hub.goals.expansion import SCENE
from hub.sentences.language import plain, say
from hub.web.forms.fields import Fields, mistake
from hub.web.forms.levels import Level, as_part, level_in, parts_of, tree_of
from hub.web.forms.things import TEXT, FormSubject, FormSubjects
from hub.web.forms.when import gone
from hub.world.lookup import find_entities

_OF_A_ROOM = ("lights", "covers", "fans")
_NEED_POWER = ("brightness", "color", "color_temperature", "speed")


class ActionCard(Fields):
    """The fields that say how one thing should be."""

    thing: str = ""
    levels: list[Level] = Field(default_factory=list)
    text: str = ""

    def level(self, reading: str) -> Level:
        return next((level for level in self.levels if level.reading == reading), Level(reading=reading))

    def is_moot(self, reading: str) -> bool:
        """What is to be off has no brightness."""
        owner, _, word = reading.rpartition(".")
        return word in _NEED_POWER and self.level(f"{owner}.on").value == "false"

    def given(self, thing: FormSubject) -> list[Level]:
        levels = [level for level in self.levels if level.is_given and not self.is_moot(level.reading)]
        order = {name: place for place, name in enumerate(thing.aspects)}
        return sorted(levels, key=lambda level: order.get(level.reading, 0))

    def written(self, things: FormSubjects) -> str:
        if self.thing == TEXT:
            return as_part(self.text)
        if (thing := things.find(self.thing, "set")) is None:
            raise gone(things, self.thing)
        if not (levels := self.given(thing)):
            raise mistake(thing.label, say("say how it should be, or take it out"))
        return " and ".join(level.condition(thing) for level in levels)

    def check(self, things: FormSubjects) -> None:
        given = {
            level.reading: level.value for level in self.levels if level.is_given and not self.is_moot(level.reading)
        }
        for reading, value in given.items():
            owner, _, word = reading.rpartition(".")
            if word == "color" and f"{owner}.color_temperature" in given:
                raise mistake(things.label(self.thing), say("give a colour or a white, not both"))
            if word == "position" and given.get(f"{owner}.open") == ("true" if value == "0" else "false"):
                raise mistake(things.label(self.thing), say("its state and its position disagree; give only one"))

    def words(self, things: FormSubjects) -> str:
        if self.thing == TEXT or (thing := things.find(self.thing, "set")) is None:
            return self.text
        if thing.name.startswith(f"{SCENE}."):
            return say("the scene “{name}”", name=thing.label)
        states = []
        for level in self.given(thing):
            aspect = thing.aspects[level.reading]
            value = level.value_words(aspect, things)
            value = value.lower() if aspect.kind == "flag" else value
            speaks_for_itself = aspect.label in (say("State"), say("Value"))
            states.append(value if speaks_for_itself else f"{aspect.label.lower()} {value}")
        return plain(say("{thing}: {states}", thing=thing.label, states=", ".join(states)))


class ActionFields(Fields):
    """The "then" part of a form, with one card for each thing."""

    cards: list[ActionCard] = Field(default_factory=list)
    room: str = ""
    """Chosen to be taken as it is now."""

    @classmethod
    def of(cls, written: Iterable[str], things: FormSubjects) -> Self:
        then = cls()
        for part in (part for text in written for part in parts_of(tree_of(text))):
            if not then._take(part, things):
                then.cards.append(ActionCard(thing=TEXT, text=ast.unparse(part)))
        return then

    def _take(self, part: ast.expr, things: FormSubjects) -> bool:
        found = level_in(part, things, "set")
        if found is None or found[1].op != "==":
            return False
        thing, level = found
        card = next((card for card in self.cards if card.thing == thing.name), None)
        if card is None:
            self.cards.append(ActionCard(thing=thing.name, levels=[level]))
            return True
        wider = ActionCard(levels=[*card.levels, level])
        if card.level(level.reading).is_given or any(wider.is_moot(level.reading) for level in wider.levels):
            return False
        card.levels.append(level)
        return True

    def tidy(self, things: FormSubjects, *, as_now: bool = False) -> list[str]:
        """Fill in the cards that are new. Returns a remark for each device of a room that could not be taken."""
        remarks = []
        if self.room:
            remarks = self._take_room(things)
            self.room = ""
        for card in [card for card in self.cards if not card.levels and card.thing != TEXT]:
            thing = things.find(card.thing, "set")
            if any(other is not card and other.thing == card.thing for other in self.cards):
                self.cards.remove(card)
            elif thing:
                first = next(iter(thing.aspects.values()))
                usual = [Level(reading=first.name, value=next(iter(first.options), ""))]
                card.levels = (_now(thing.name, things) if as_now else []) or usual
        return remarks

    def _take_room(self, things: FormSubjects) -> list[str]:
        groups = [f"{self.room}.{group}" for group in _OF_A_ROOM if things.is_group(f"{self.room}.{group}")]
        remarks = [] if groups else [say("That room has no lights, blinds or fans.")]
        parts = (part for group in groups for part in find_entities(things.layout, group.split(".")))
        taken: dict[str, list[Level]] = {}
        for name in (things.layout.name(part.id) for part in parts):
            if levels := _now(name, things):
                taken.setdefault(name.partition(".")[0], []).extend(levels)
            else:
                remarks.append(say("Nothing shows how {thing} is now, so it is left out.", thing=things.label(name)))
        for card in self.cards:
            card.levels = taken.pop(card.thing, card.levels)
        self.cards += (ActionCard(thing=name, levels=levels) for name, levels in taken.items())
        return remarks

    def parts(self, things: FormSubjects) -> list[str]:
        return [card.written(things) for card in self.cards]

    def written(self, things: FormSubjects) -> str | None:
        return " and ".join(self.parts(things)) or None

    def check(self, things: FormSubjects) -> None:
        for card in self.cards:
            card.check(things)


def _now(name: str, things: FormSubjects) -> list[Level]:
    with contextlib.suppress(Refusal):
        found = (
            level_in(part, things, "set") for text in as_it_is(things.hub, name) for part in parts_of(tree_of(text))
        )
        return [_rounded(level, thing) for thing, level in filter(None, found)]
    return []


def _rounded(level: Level, thing: FormSubject) -> Level:
    """A lamp that was set to 45 % reports 44.9."""
    aspect = thing.aspects[level.reading]
    if (
        aspect.kind == "number"
        and aspect.spec.same(value := float(level.value), round(value))
        and aspect.spec.unit == "%"
    ):
        level.value = str(round(value))
    return level
