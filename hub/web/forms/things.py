"""What a form lets one choose in this house, by label: rooms, groups, devices, scenes, values and people."""

import contextlib
import functools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from engine_sdk import AVAILABLE, EntityV1, Operator, PropertySpec, Role, ValueKind
from hub.control.hub import Hub
from hub.errors import Refusal
from hub.goals.expansion import SCENE
from hub.goals.remotes import control_of, sources_of
from hub.sentences.language import WEEKDAYS, say, template
from hub.words import fold, slug, titled
from hub.world.lookup import Members, ResolvedReading, find_entities, find_reading, path_of, readings_of
from hub.world.names import AREA, HOUSE, RESERVED, WHOLE_HOUSE
from hub.world.people import ANYONE_HOME, PERSON
from hub.world.setters import VALUE

Use = Literal["read", "set", "control"]
Menu = dict[str, dict[str, str]]
"""By heading, labels by name."""

TIME = "time.now"
DAYS = "time.weekday"
TEXT = "(text)"
_OPEN = template("Open"), template("Closed")
_STATES = {
    **dict.fromkeys(("on", VALUE), (template("On"), template("Off"))),
    **dict.fromkeys(("open", "door", "window", "opening", "garage_door"), _OPEN),
    **dict.fromkeys(("occupancy", "presence"), (template("Someone is there"), template("Nobody is there"))),
    "motion": (template("Movement"), template("No movement")),
    "locked": (template("Locked"), template("Unlocked")),
    "moisture": (template("Wet"), template("Dry")),
    "battery": (template("Low"), template("Not low")),
    "home": (template("At home"), template("Away")),
    "up": (template("Up"), template("Down")),
}
_LABELS = {
    **dict.fromkeys(("on", "open", "locked", "home", "up", "door", "window", "opening"), template("State")),
    "color": template("Colour"),
    "color_temperature": template("White"),
    "setpoint": template("Target"),
    "illuminance": template("Light level"),
    "occupancy": template("Presence"),
    "windows.open": template("A window"),
    "doors.open": template("A door"),
    AVAILABLE: template("Reachable"),
}
_COLOURS = (
    template("red"), template("orange"), template("yellow"), template("green"), template("cyan"), template("blue"),
    template("purple"), template("pink"), template("white"),
)  # fmt: skip
_FIRST = ("on", "open", "locked", "occupancy", "up", "setpoint", "brightness")
_NUMBERS: tuple[Operator, ...] = ("const", "+", "-", "*", "/", "min", "max", "abs", "count")


@dataclass(frozen=True)
class FormReading:
    """One reading of a thing, and the field that it takes."""

    name: str
    """As a condition names it."""
    label: str
    kind: Literal["flag", "choice", "number", "time", "text"]
    spec: PropertySpec
    options: Mapping[str, str] = field(default_factory=dict)
    opposite: str = ""
    """The condition that a flag is false."""

    @property
    def word(self) -> str:
        return self.name.rpartition(".")[2]


@dataclass(frozen=True)
class FormSubject:
    name: str
    label: str
    aspects: dict[str, FormReading]
    """By name."""


class FormSubjects:
    """The rooms, devices and values that a form offers. It caches its answers, so make one for each request."""

    def __init__(self, hub: Hub) -> None:
        self.hub = hub
        self.layout = hub.layout
        self.find = functools.cache(self._find)
        self.menu = functools.cache(self._menu)

    def label(self, name: str) -> str:
        head, _, rest = name.partition(".")
        special = {TIME: template("Time of day"), DAYS: template("Day of the week"), TEXT: template("As text")}
        if name in special:
            return say(special[name])
        if self.is_group(name):
            things = say("blinds") if rest == "covers" else say(titled(rest).lower())
            form = template("All {things}") if head == HOUSE else template("All {things} in {room}")
            return say(form, things=things, room=self.layout.label_of_name(head))
        return titled(rest) if self._is_declared(name) else self.layout.label_of_name(name)

    def current(self, name: str) -> str:
        """Today's spelling of a name that begins with a device or a room."""
        head, *rest = path_of(name)
        id = self.layout.names.find(head)
        return ".".join((self.layout.names.of(id) if id else head, *rest))

    def aspect(self, written: str, use: Use) -> tuple[FormSubject, FormReading, bool] | None:
        """What a condition's name stands for, and whether it says the opposite, as `off` does."""
        name = self.current(written)
        meant = self._reading(name)
        for owner in (".".join(name.split(".")[:2]), name.partition(".")[0]):
            thing = self.find(owner, use)
            for aspect in thing.aspects.values() if thing else ():
                assert thing
                if name in (aspect.name, aspect.opposite):
                    return thing, aspect, name == aspect.opposite
                if isinstance(meant, ResolvedReading) and replace(meant, negated=False) == self._reading(aspect.name):
                    return thing, aspect, meant.negated
        return None

    def leaders(self, aspect: FormReading) -> dict[str, str]:
        """The house values that can stand in place of this number. One without a unit is taken for a temperature."""
        values = ((f"{HOUSE}.{name}", text) for name, text in sorted(self.hub.values.texts.items()))
        return {
            name: self.label(name)
            for name, text in values
            if text.kind == aspect.kind == "number" and name != aspect.name and (text.unit or "°C") == aspect.spec.unit
        }

    def rooms(self) -> dict[str, str]:
        names = self.layout.names
        return {names.of(id): names.label(id) for id in sorted(self.layout.residents, key=names.label)}

    def _menu(self, use: Use) -> Menu:
        layout = self.layout
        values = self.hub.values.texts
        menu: dict[str, Iterable[str]] = {}
        if use == "read":
            menu[say("Time and weather")] = (TIME, DAYS, "sun", "weather", "tariff")
            anyone = [f"{HOUSE}.{ANYONE_HOME}"] if self.hub.people.people else []
            menu[say("People")] = (*anyone, *(f"{PERSON}.{name}" for name in sorted(self.hub.people.people)))
        if use != "control":
            menu[say("Scenes")] = [f"{SCENE}.{name}" for name in sorted(self.hub.scenes.scenes)]
            flags = {name for name in self.hub.world.flags if name == slug(name)} - layout.declared_names.sensed
            menu[say("House values")] = [f"{HOUSE}.{name}" for name in sorted({*values, *flags})]
        shown = {heading: self._usable(names, use) for heading, names in menu.items()}
        for name, label in self.rooms().items():
            area = layout.names.find(name) or ""
            shown.setdefault(label, {}).update(self._usable([name, *self._groups(area)], use))
            shown[label] |= self._devices(layout.residents[area], use)
        unplaced = (id for id, placed in layout.devices.items() if not placed.area)
        shown.setdefault(say("In no room"), {}).update(self._devices(unplaced, use))
        shown.setdefault(say("The whole house"), {}).update(self._usable(self._groups(WHOLE_HOUSE), use))
        if use != "control":
            shown.setdefault(say("Something else"), {})[TEXT] = self.label(TEXT)
        return {heading: names for heading, names in shown.items() if names}

    def _usable(self, names: Iterable[str], use: Use) -> dict[str, str]:
        return {name: self.label(name) for name in names if name in (TIME, DAYS) or self._fits(name, use)}

    def _fits(self, name: str, use: Use) -> bool:
        if use != "control":
            return self.find(name, use) is not None
        return self.is_group(name) and any(map(self._is_worked, find_entities(self.layout, name.split("."))))

    def _is_worked(self, part: EntityV1) -> bool:
        return bool(self.hub.registry.capabilities(part) and control_of(part, self.hub.registry))

    def _devices(self, ids: Iterable[str], use: Use) -> dict[str, str]:
        layout = self.layout
        found: dict[str, str] = {}
        for id in sorted(ids, key=lambda id: fold(layout.names.label(id))):
            name = layout.names.of(id)
            parts = layout.main_parts(id)
            if name in (*RESERVED, "tariff"):
                continue
            if use == "control":
                found |= {layout.name(part.id): layout.label(part.id) for part in parts if self._is_worked(part)}
            elif use == "read" or any(self._shown(part, use) for part in parts):
                found[name] = layout.names.label(id)
        return found

    def _groups(self, area: str) -> list[str]:
        place = HOUSE if area == WHOLE_HOUSE else self.layout.names.of(area)
        return [f"{place}.{name}" for name, group in self.layout.area(area).groups.items() if group.members]

    def is_group(self, name: str) -> bool:
        head, _, rest = name.partition(".")
        area = WHOLE_HOUSE if head == HOUSE else self.layout.names.find(head)
        if name in self.layout.declared_names.readings or not area or area not in (WHOLE_HOUSE, *self.layout.residents):
            return False
        return bool((group := self.layout.area(area).groups.get(rest)) and group.members)

    def _is_declared(self, name: str) -> bool:
        is_value = name.startswith(f"{HOUSE}.") and name.count(".") == 1 and not self.is_group(name)
        return is_value or name in self.hub.declarations.active

    def _find(self, name: str, use: Use) -> FormSubject | None:
        if self._is_declared(name):
            aspects = list(self._of_declared(name, use))
        else:
            aspects = list(self._of_place(name, use))
            owners = [aspect.name.rpartition(".")[0] for aspect in aspects]
            aspects.sort(
                key=lambda aspect: (owners.index(aspect.name.rpartition(".")[0]) * (use == "set"), _prominence(aspect))
            )
        return FormSubject(name, self.label(name), {aspect.name: aspect for aspect in aspects}) if aspects else None

    def _of_declared(self, name: str, use: Use) -> Iterator[FormReading]:
        kind = name.partition(".")[0]
        terms = self.layout.declared_names
        flag = PropertySpec(ValueKind.BOOLEAN)
        if kind == SCENE:
            states = {"true": say("Set")} | ({"false": say("Not set")} if use == "read" else {})
            yield FormReading(name, say("Scene"), "flag", flag, states, f"not {name}")
        elif kind == PERSON:
            yield from [_aspect(f"{name}.home", "home", flag)] * (use == "read")
        elif condition := terms.conditions.get(name):
            while condition.op == "if":
                condition = condition.args[0]
            found = self._reading(str(condition.value)) if condition.op == "name" else None
            spec = PropertySpec(ValueKind.NUMBER) if condition.op in _NUMBERS else flag
            yield from [_aspect(name, "is", found.spec if isinstance(found, ResolvedReading) else spec)] * (
                use == "read"
            )
        elif (own := name.partition(".")[2]) in terms.sensed:
            yield from [_aspect(name, "is", flag)] * (use == "read")
        else:
            yield _aspect(name, VALUE, self.hub.values.spec(own))

    def _of_place(self, name: str, use: Use) -> Iterator[FormReading]:
        layout = self.layout
        id = self.layout.names.find(name)
        if self.is_group(name):
            members = find_entities(layout, name.split("."))
            specs = {word: spec for part in members for word, spec in self._shown(part, use).items()}
            for word, spec in specs.items():
                # `not` of a group says that one member is otherwise, so a flag needs a word for its opposite.
                opposite = next(filter(None, (self._opposite(name, part, word) for part in members)), "")
                offered = [part.properties[word].options for part in members if word in part.properties]
                common = tuple(option for option in spec.options if all(option in options for options in offered))
                if opposite or (spec.kind is not ValueKind.BOOLEAN and bool(common) == bool(spec.options)):
                    yield _aspect(f"{name}.{word}", word, replace(spec, options=common), opposite)
        elif id and id.startswith(AREA) and id in layout.residents and use == "read":
            derived = layout.area(id).derived
            yield from (
                _aspect(f"{name}.{word}", word, derivation.spec)
                for word, derivation in derived.items()
                if derivation.members
            )
        elif id and id in layout.devices and name != HOUSE:
            yield from self._of_device(name, id, use)

    def _of_device(self, name: str, id: str, use: Use) -> Iterator[FormReading]:
        """A device may announce one reading twice, and each of a remote's actions as a part. Each is offered once."""
        layout = self.layout
        parts = [part for part in layout.parts(id) if part.role is Role.MAIN or "battery" in part.properties]
        presses = {source.key for source in sources_of(id, layout)}
        shown = [
            (part, word, spec)
            for part in parts
            for word, spec in self._shown(part, use).items()
            if part.role is not Role.SECRET and (not spec.event or not presses or (part.id, word) in presses)
        ]
        channels = [part for part in parts if part.families]
        by_label: dict[str, FormReading] = {}
        for part, word, spec in shown:
            is_channel = len(channels) > 1 and part in channels
            short = None if is_channel else self._reading(f"{name}.{word}")
            owner = (
                name if isinstance(short, ResolvedReading) and short.key == (part.id, word) else layout.full_name(part)
            )
            aspect = _aspect(f"{owner}.{slug(word)}", word, spec, self._opposite(owner, part, word))
            said = layout.part_label(part)
            is_shared = sum(word == other for _, other, _ in shown) > 1
            if is_channel or (part.name and word != "battery" and (word == VALUE or is_shared)):
                plain = word in (VALUE, "on") or (not is_channel and fold(aspect.label) in fold(said))
                aspect = replace(aspect, label=said if plain else f"{said}: {aspect.label.lower()}")
            if aspect.label not in by_label or (owner == name and word in ("open", "temperature")):
                by_label[aspect.label] = aspect
        yield from by_label.values()
        if use == "read" and name not in RESERVED:
            yield _aspect(f"{name}.{AVAILABLE}", AVAILABLE, PropertySpec(ValueKind.BOOLEAN))

    def _shown(self, part: EntityV1, use: Use) -> dict[str, PropertySpec]:
        def is_shown(word: str, spec: PropertySpec) -> bool:
            if use == "read":
                return spec.kind not in (ValueKind.CLOCK, ValueKind.TIME_OF_DAY)
            return not spec.event and self.hub.registry.setter(part, word) is not None

        return {word: spec for word, spec in part.properties.items() if is_shown(word, spec)}

    def _opposite(self, owner: str, part: EntityV1, word: str) -> str:
        words = (
            name
            for name, reading in readings_of(self.layout, part).items()
            if reading.negated and reading.key[1] == word
        )
        return next((f"{owner}.{name}" for name in words), "")

    def _reading(self, name: str) -> ResolvedReading | Members | None:
        with contextlib.suppress(Refusal):
            return find_reading(self.layout, name.split("."))
        return None


def _prominence(aspect: FormReading) -> int:
    return _FIRST.index(aspect.word) if aspect.word in _FIRST else len(_FIRST) + (aspect.word in ("battery", AVAILABLE))


def _aspect(name: str, word: str, spec: PropertySpec, opposite: str = "") -> FormReading:
    label = say(_LABELS[word]) if word in _LABELS else titled(word)
    if spec.kind is ValueKind.BOOLEAN:
        yes, no = _STATES.get(word.rpartition(".")[2], (template("Yes"), template("No")))
        states = {"true": say(yes)} | ({} if spec.event else {"false": say(no)})
        label = say("Battery warning") if word == "battery" else label
        return FormReading(name, label, "flag", spec, states, opposite or f"not {name}")
    if spec.kind is not ValueKind.TEXT:
        return FormReading(name, label, "number" if spec.kind is ValueKind.NUMBER else "time", spec)
    options = {colour: say(colour).capitalize() for colour in _COLOURS} if word == "color" else {}
    options |= {option: say(WEEKDAYS[option]) if name == DAYS else option_label(option) for option in spec.options}
    return FormReading(name, label, "choice" if options else "text", spec, options)


def option_label(option: str) -> str:
    return titled(option) if option == fold(option) else option
