"""Which room, device, scene or action of the house goes in each slot of a recipe."""

import itertools
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from hub.control.authoring.understanding.cues import Cues
from hub.control.authoring.understanding.house import NamedThing, ParsedRequest, likeness
from hub.control.authoring.understanding.terms import ADDRESS, PAUSE, Term, of_name, vocabulary
from hub.control.results.authoring import SlotInfo
from hub.words import listing

_ACTIONS = {"single": ["once"], "double": ["twice", "2 times"], "hold": ["long press", "hold down", "held"]}
_EXCEPTING = frozenset(["except", "excluding", "but", "not", "apart", "other", "besides"])
_ONLY_EXCLUDED = "it would need a room that you left out"


@dataclass
class PlacedNames:
    said: dict[str, str] = field(default_factory=dict)
    assumed: dict[str, str] = field(default_factory=dict)
    """The only one that fits, or the cookbook's."""
    open: dict[str, Sequence[str]] = field(default_factory=dict)
    """By slot, what the owner has to choose from."""
    lacking: list[str] = field(default_factory=list)
    """In words, what a room that was named does not have."""
    spared: list[str] = field(default_factory=list)
    """The rooms that were named in order to be left alone."""
    kinds: set[str] = field(default_factory=set)
    """Of the devices that are in a slot, or that may be."""


def place(request: ParsedRequest, slots: Mapping[str, SlotInfo], cues: Cues, answers: Mapping[str, str]) -> PlacedNames:
    return _NamePlacer(request, slots, cues, answers).run()


class _NamePlacer:
    """Fills a recipe's slots with the rooms, devices, scenes and actions that a request names."""

    def __init__(
        self, request: ParsedRequest, slots: Mapping[str, SlotInfo], cues: Cues, answers: Mapping[str, str]
    ) -> None:
        self._request = request
        self._slots = slots
        self._cues = cues
        self._house = request.house
        self._answers = {key: value for key, value in answers.items() if key in slots}
        self._excluded = request.excluded_rooms()
        self._names = PlacedNames(spared=sorted(self._excluded))

    def run(self) -> PlacedNames:
        # What one round settles, such as the room of a named window, narrows the choices of the next.
        for _ in range(2):
            self._names.open.clear()
            self._names.lacking.clear()
            for key, slot in sorted(self._slots.items(), key=lambda item: item[1]["kind"] != "device"):
                if key not in self._chosen and slot["kind"] not in ("number", "duration", "time"):
                    self._fill(key, slot)
        self._order_loads()
        for key, slot in self._slots.items():
            if slot["kind"] == "device":
                names = [self._chosen[key]] if key in self._chosen else self._names.open.get(key, slot["choices"] or ())
                self._names.kinds.update(self._cues.slots.get(key, ()), *(self._thing(slot, n).kinds for n in names))
        return self._names

    @property
    def _chosen(self) -> dict[str, str]:
        return self._names.assumed | self._names.said | self._answers

    def _fill(self, key: str, slot: SlotInfo) -> None:
        match slot["kind"]:
            case "device":
                self._device(key, slot)
            case "area" | "areas":
                self._area(key, slot)
            case "scene":
                self._scene(key, slot)
            case "word":
                self._person(key)
            case "tracker" if address := ADDRESS.search(self._request.text):
                self._names.said[key] = address[0]
            case _:
                self._option(key, slot)

    def _settle(self, key: str, choices: Sequence[str], *, said: bool) -> None:
        if len(choices) == 1:
            (self._names.said if said else self._names.assumed)[key] = choices[0]
        else:
            self._names.open[key] = choices

    def _thing(self, slot: SlotInfo, name: str) -> NamedThing:
        device = self._house.devices.get(name.partition(".")[0])
        if device and "." not in name:
            return device
        label = slot["labels"].get(name, name)
        return NamedThing(name, label, device.room, device.types) if device else NamedThing(name, label)

    def _rooms_meant(self, key: str) -> Collection[str]:
        """Return the rooms in which a slot's value must be: that of its fellow slots, or else the free rooms."""
        if key not in self._cues.in_room:
            return ()
        sure = self._names.said | self._answers
        for other in (slot_key for slot_key in self._cues.in_room if slot_key in sure):
            room = (
                sure[other]
                if self._slots[other]["kind"] == "area"
                else self._thing(self._slots[other], sure[other]).room
            )
            if room and room in self._house.rooms:
                return [room]
        return self._free_rooms()

    def _free_rooms(self) -> list[str]:
        """Return the rooms that the request names, except within the name of a device that may be anywhere."""
        elsewhere = {
            kind for slot, kinds in self._cues.slots.items() if slot not in self._cues.in_room for kind in kinds
        }
        terms = self._request.terms
        rooms = self._request.rooms
        free = [at for at in rooms if not any(term.devices & elsewhere for term in terms[at + 1 : at + 2])]
        return list(dict.fromkeys(room for at in free for room in rooms[at] if room not in self._excluded))

    def _area(self, key: str, slot: SlotInfo) -> None:
        choices = [room for room in slot["choices"] or () if room not in self._excluded]
        if slot["choices"] and not choices:
            self._names.lacking.append(_ONLY_EXCLUDED)
            return
        request = self._request
        named = list(dict.fromkeys(room for rooms in request.rooms.values() for room in rooms))
        if slot["kind"] == "areas":
            spared = self._names.spared = self._spared_rooms()
            named = [room for room in named if room not in spared]
            if not named and (spared or "whole_house" in request.meanings):
                named = [room for room in choices if room not in spared]
        rooms = named if slot["kind"] == "areas" else self._rooms_meant(key)
        rooms = rooms or [device.room for device in request.named if device.room and "lamp" in device.kinds]
        fitting = [room for room in dict.fromkeys(rooms) if room in choices]
        if rooms and (not fitting or (slot["kind"] == "areas" and len(fitting) < len(rooms))):
            needs = listing([re.sub("[._]", " ", need) for need in slot["needs"]])
            self._lacks([room for room in rooms if room not in choices], f"devices that give {needs}")
        elif slot["kind"] == "areas":
            self._names.said.update({key: ", ".join(fitting)} if fitting else {})
            self._names.open.update({} if fitting else {key: choices})
        else:
            with_device = [
                self._thing(self._slots[slot_key], name).room for slot_key, name in self._devices_chosen().items()
            ]
            beside = [room for room in choices if room in with_device and self._cues.near_devices]
            self._settle(key, fitting or beside or choices, said=bool(fitting))

    def _spared_rooms(self) -> list[str]:
        """Return the rooms that the request exempts, as in "but not the hall" or "leave the kitchen on"."""
        terms = self._request.terms
        spared = list[str]()
        is_sparing = False
        for at, term in enumerate(terms):
            ahead = itertools.takewhile(lambda later: later.text != PAUSE and "off" not in later.meanings, terms[at:])
            stays = term.said in ("leave", "keep") and any(later.text in ("on", "alone", "lit") for later in ahead)
            is_denied = at > 0 and "not" in terms[at - 1].meanings
            if stays or term.text in _EXCEPTING:
                is_sparing = not (stays and is_denied)
            elif term.text in ("when", "if", "once", "also") or ("off" in term.meanings and not self._is_banned(term)):
                is_sparing = False
            spared += self._request.rooms.get(at, ()) if is_sparing else ()
        return spared

    def _is_banned(self, term: Term) -> bool:
        return any(
            term is own for statement in self._request.statements if statement.forbids for own in statement.action
        )

    def _devices_chosen(self) -> dict[str, str]:
        return {key: name for key, name in self._chosen.items() if self._slots[key]["kind"] == "device"}

    def _lacks(self, rooms: Collection[str], what: str) -> None:
        if self._excluded.issuperset(rooms):
            self._names.lacking.append(_ONLY_EXCLUDED)
            return
        labels = listing([self._house.rooms[room].label for room in rooms])
        self._names.lacking.append(f"{labels} {'have' if len(rooms) > 1 else 'has'} no {what}")

    def _device(self, key: str, slot: SlotInfo) -> None:
        request = self._request
        usual = self._cues.slots.get(key, ())
        taken = self._devices_chosen()
        things = [self._thing(slot, name) for name in slot["choices"] or () if name not in taken.values()]
        if key in self._cues.in_room and things:
            things = [thing for thing in things if thing.room not in self._excluded]
            if not things:
                self._names.lacking.append(_ONLY_EXCLUDED)
                return
        if usual == ["washer"]:  # a lamp may have a power meter too
            things = [thing for thing in things if "lamp" not in thing.kinds]
        if usual and vocabulary().devices.isdisjoint(usual):  # the house's meter, which a request hardly names
            called = [thing for thing in things if any(term.meanings.intersection(usual) for term in thing.terms)]
            self._settle(key, [thing.name for thing in called or things], said=False)
            return
        kinds = frozenset(usual).union(*(thing.kinds for thing in things))
        others = {kind for other, name in taken.items() for kind in self._thing(self._slots[other], name).kinds}
        nouns = [at for at, term in enumerate(request.terms) if term.devices & kinds]
        nouns = [at for at in nouns if request.terms[at].devices & set(usual)] or nouns
        nouns = [at for at in nouns if not request.terms[at].devices <= others or request.rooms_at(at)] or nouns
        is_load = not usual and slot["moves"]  # one of several, each in a room of its own
        if nouns:
            said = frozenset().union(*(request.terms[at].devices for at in nouns))
            things = [thing for thing in things if thing.kinds & said or thing in request.named or is_load] or things
        rooms = [room for at in nouns for room in request.rooms_at(at) if not is_load] or self._rooms_meant(key)
        if rooms:
            inside = [thing for thing in things if thing.room in rooms]
            things = inside or [thing for thing in things if self._may_be_in(thing, rooms)]
            if not things:
                self._lacks(rooms, request.terms[nouns[0]].said if nouns else slot["label"].lower())
                return
        scores = {thing.name: self._evidence(thing, usual, taken) for thing in things}
        best = max(scores.values(), default=0)
        # A relay may switch anything, so being the only one does not make it the boiler.
        if best < 0.5 and ("switch" in slot["types"] or usual == ["washer"]):
            self._names.open[key] = list(scores)
        elif is_load:
            named = [thing for thing in things if scores[thing.name] >= 1]
            first = min((self._position(thing) for thing in named), default=0)
            here = [thing.name for thing in named if self._position(thing) == first] or list(scores)
            self._settle(key, [name for name in here if scores[name] == max(map(scores.__getitem__, here))], said=True)
        elif list(scores.values()).count(best) > 1:
            self._names.open[key] = sorted(scores, key=lambda name: -scores[name])
        else:
            self._settle(key, [name for name in scores if scores[name] == best], said=best >= 1 or bool(rooms))

    def _may_be_in(self, device: NamedThing, rooms: Collection[str]) -> bool:
        """Return whether its name puts the device in one of the rooms, or neither name nor area gives it a room."""
        placed = [term for term in device.terms if term.rooms]
        named = any(likeness(own, term) for room in rooms for own in self._house.rooms[room].terms for term in placed)
        return named or not (device.room or placed)

    def _own_terms(self, device: NamedThing) -> list[Term]:
        room = self._house.rooms[device.room].terms if device.room else ()
        return [term for term in device.terms if term not in room]

    def _evidence(self, device: NamedThing, usual: Sequence[str], taken: Mapping[str, str]) -> float:
        """1 or more if the request speaks of it, and 0.5 if it is of the kind that the recipe is about."""
        request = self._request
        own = self._own_terms(device)
        score = sum(2 * request.find(term)[0] for term in own if not term.devices)
        score += bool(device.kinds & request.kinds) + 0.5 * bool(device.kinds & set(usual))
        score += 0.5 * sum(bool(request.find(term)[0]) for term in own if term.devices - set(usual))
        score += 0.25 * (f"_{device.name}_" in re.sub(r"\W+", "_", f" {request.text.lower()} "))
        beside = {self._thing(self._slots[key], name).room for key, name in taken.items()} - {None}
        is_in_named_room = any(device.room in rooms for rooms in request.rooms.values())
        return score + 0.2 * is_in_named_room + 0.1 * (device.room in beside)

    def _position(self, device: NamedThing) -> int:
        found = [self._request.find(term) for term in self._own_terms(device) or device.terms]
        return max((at for likeness, at in found if likeness), default=0)

    def _order_loads(self) -> None:
        """Swap the two loads if the words put the second one first, as in "the heater, but the charger first"."""
        said = self._names.said
        terms = self._request.terms
        if not ({"first", "second"} <= said.keys() and self._slots["first"]["kind"] == "device"):
            return
        one, two = (self._position(self._thing(self._slots[key], said[key])) for key in ("first", "second"))
        between = [term.text for term in terms[one:two]]
        later = terms[two : two + 4]
        is_first = any("first" in term.meanings for term in later) or between[-2:] in (
            ["first", "the"],
            ["start with", "the"],
        )
        is_last = between[1:2] == ["last"] or (between[-2:] == ["after", "the"])
        if (is_first and between[1:2] != ["first"]) or is_last:
            said["first"], said["second"] = said["second"], said["first"]

    def _scene(self, key: str, slot: SlotInfo) -> None:
        request = self._request
        taken = [name for other, name in self._chosen.items() if self._slots[other]["kind"] == "scene"]
        scenes = [self._thing(slot, name) for name in slot["choices"] or ()]
        rooms = self._free_rooms() or [self._chosen.get("area", "")]
        in_room = [scene for scene in scenes if any(scene.name.startswith(f"{room}_") for room in rooms)]
        elsewhere = [scene for scene in scenes if any(scene.name.startswith(f"{room}_") for room in self._house.rooms)]
        if rooms[0] and not (scenes := in_room + [scene for scene in scenes if scene not in elsewhere]):
            self._lacks(rooms, "scene")
            return
        scenes = [scene for scene in scenes if scene.name not in taken] or scenes

        def own(scene: NamedThing) -> list[tuple[float, int]]:
            return [request.find(term) for term in scene.terms if not term.rooms]

        named = [scene for scene in scenes if own(scene) and all(found for found, _ in own(scene))]
        usual = [scene.name for scene in scenes if scene.name.endswith(str(slot["example"]).rpartition("_")[2])]
        if key in ("day", "evening") and (both := [scene.name for scene in named if scene.name in usual]):
            self._settle(key, both, said=True)
        elif named and key != "day":
            first = min(own(scene)[0][1] for scene in named)
            self._settle(key, [scene.name for scene in named if own(scene)[0][1] == first], said=True)
        else:
            self._settle(key, usual or [scene.name for scene in scenes], said=False)

    def _option(self, key: str, slot: SlotInfo) -> None:
        """An action, a source, a connection or a phone."""
        options = slot["choices"] or slot["suggestions"]
        texts = {term.text for term in self._request.terms}
        texts |= {action for action, words in _ACTIONS.items() if texts.intersection(words)}
        texts |= {plugin for word, plugin in self._request.house.connections.items() if word in texts}
        if slot["kind"] == "action" and not options:
            options = list(_ACTIONS)
        words = {name: {term.text for term in of_name(slot["labels"].get(name, name))} - {"phone"} for name in options}
        named = [name for name in options if words[name] and words[name] <= texts]
        if slot["kind"] == "action":  # "on" and "off" say what is to happen, more often than which key
            named = [name for name in named if name not in ("on", "off") and key == "press"]
        if named or slot["kind"] in ("plugin", "tracker"):
            self._settle(key, named or options, said=bool(named))
        else:
            self._settle(key, [str(slot["example"])], said=False)

    def _person(self, key: str) -> None:
        """A word with a capital, or else the one before "phone", that is no common word."""
        text = self._request.text
        found = re.findall(r"(?<= )[A-Z][a-z]+\b", text)
        found += re.findall(r"(\w+?)(?:['\u2019]s)?[ _](?:i?phone|mobile)", text, re.IGNORECASE)
        common = vocabulary().words - vocabulary().qualifiers
        self._settle(key, [word.lower() for word in found if word.lower() not in common][:1], said=True)
