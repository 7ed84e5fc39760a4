"""Which rooms and devices a request names, and which of those the house does not have."""

import functools
import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from hub.control.authoring.understanding import terms
from hub.control.authoring.understanding.statements import statements
from hub.control.authoring.understanding.terms import PAUSE, Term, vocabulary

_ARTICLES = frozenset(["the", "my", "our", "a", "an", "that", "this", "his", "her", "their"])
_DEFINITE = _ARTICLES - {"a", "an"}
_ASKING = frozenset(["is", "are", "was", "did", "who", "what", "whats", "where", "why", "how", "which", "show", "list"])
_COURTESIES = frozenset(["please", "can", "could", "you", "hey", "hi", "just", PAUSE])
_ORDERS = frozenset(["turn", "switch", "set", "dim", "open", "close", "shut", "lock", "start", "stop", "play", "raise"])
_CONDITIONAL = frozenset(["when", "whenever", "if", "while", "once", "as", "so", "after", "with", "during", "unless"])
_PLACING = frozenset(["in", "of", "inside", "into"])
_REASONS = frozenset(["because", "so"])
_LAMP_SHAPES = frozenset(["ceiling", "desk", "floor", "table", "reading"])
_KINDS = {  # by entity type or reading, what a device may be called if its name does not say
    "light": ["lamp"],
    "switch": ["plug"],
    "climate": ["radiator", "heater"],
    "cover": ["blind"],
    "media_player": ["tv", "speaker"],
    "open": ["door", "window"],
    "pressed": ["button"],
    **{kind: [kind] for kind in ("fan", "lock", "valve", "siren", "vacuum", "camera", "humidifier", "water_heater")},
}


@dataclass(frozen=True)
class NamedThing:
    """A room, a device or a scene."""

    name: str
    label: str
    room: str | None = None
    types: frozenset[str] = frozenset()
    """Its entities' types, with `open` or `pressed` for a sensor of that."""

    @functools.cached_property
    def terms(self) -> Sequence[Term]:
        both = [*terms.of_name(self.label), *terms.of_name(self.name.removeprefix("d_"))]
        return list({term.text: term for term in both if term.text not in _ARTICLES | _PLACING}.values())

    @functools.cached_property
    def kinds(self) -> frozenset[str]:
        named = {kind for term in self.terms for kind in term.devices}
        by_type = [_KINDS[entity_type] for entity_type in self.types & _KINDS.keys()]
        return frozenset(named.union(*(kinds for kinds in by_type if named.isdisjoint(kinds))))


@dataclass(frozen=True)
class HouseNames:
    rooms: Mapping[str, NamedThing]
    devices: Mapping[str, NamedThing]
    connections: Mapping[str, str]
    """By a word for it, each plugin that brings devices."""


def likeness(said: Term, own: Term) -> float:
    """1 for the same word, less for another word for the same room or device, and otherwise 0."""
    if said.text == own.text:
        return 1
    outdoors = "outside" in said.meanings and own.meanings & {"outside", "garden", "porch", "patio"}
    return 0.75 if said.rooms & own.rooms or said.devices & own.devices or outdoors else 0


class ParsedRequest:
    """The owner's words, read against one house."""

    def __init__(self, text: str, house: HouseNames) -> None:
        self.text = text
        self.house = house
        things = [*house.rooms.values(), *house.devices.values()]
        taken = vocabulary().words | {term.text for thing in things for term in thing.terms}
        connections = house.connections.keys() - taken
        names = [*(thing.terms for thing in things), *([Term(word, word)] for word in connections)]
        self.terms = [
            replace(term, meanings=frozenset({"connection"})) if term.text in connections else term
            for term in terms.of_request(text, names)
        ]
        self.statements = statements(self.terms)
        self._own = list({term.text: term for thing in things for term in thing.terms}.values())
        self.rooms = dict(self._rooms())
        """By position, the rooms that may be meant there."""
        self.named = [device for device in house.devices.values() if self._is_named(device)]
        """The devices that are called by a name of their own, and not just by their kind."""
        self.telling = [self.terms[at] for at in self._matter()]
        self.kinds = frozenset(kind for term in self.telling for kind in term.devices)
        self.meanings = frozenset().union(
            *(term.meanings for term in self.terms),
            *(device.kinds for device in self.named),
            ["#room"] if self.rooms else [],
            ["#mild" for term in self.terms if term.quantity and term.quantity.is_mild],
        )

    @property
    def is_english(self) -> bool:
        words = [term for term in self.terms if not term.quantity and term.text != PAUSE and not self._is_own(term)]
        return sum(term.known for term in words) >= 0.6 * len(words)

    @property
    def is_vague(self) -> bool:
        """Return whether the request names something, and asks for no more than that it be automated."""
        ideas = (
            self.meanings
            - vocabulary().rooms
            - vocabulary().devices
            - {"#room", "room", "light", "locked", "control", "mains"}
        )
        return ideas == {"automate"} and all(term.known for term in self.terms) and len(self.terms) < 9

    @property
    def is_question(self) -> bool:
        """About how things are, as opposed to "how do I..." or "is there a way to..."."""
        wishes = {"way", "possible", "can", "could", "do", "about", "if", "want", "need", "like", "when"}
        is_wish = "notify" in self.meanings or any(term.text in wishes for term in self.terms)
        return bool(self.terms) and self.terms[0].said.split()[0] in _ASKING and not is_wish

    @property
    def is_command(self) -> bool:
        """Return whether the request begins as "turn on the lamp" does, and gives no condition."""
        texts = [term.text.split()[0] for term in self.terms if term.text not in _COURTESIES]
        return bool(texts) and texts[0] in _ORDERS and _CONDITIONAL.isdisjoint(texts)

    def find(self, own: Term) -> tuple[float, int]:
        """How well, and where first, the request has a term of a name."""
        found = [likeness(said, own) or 0.5 * (own.text in said.text.split()) for said in self.terms] or [0]
        return max(found), found.index(max(found))

    def rooms_at(self, position: int) -> Collection[str]:
        """Where the device at that position is said to be: "kitchen speaker", "speaker in the kitchen"."""
        after = position + 1
        while self._text(after) in _ARTICLES | _PLACING | {"sensor"}:
            after += 1
        before = [at for at in self._modifiers(position) if at in self.rooms]
        is_placed = any(self._text(at) in _PLACING for at in range(position, after))
        return self.rooms[before[0]] if before else self.rooms.get(after, ()) if is_placed else ()

    def excluded_rooms(self) -> set[str]:
        """Return the rooms that it rules out, as in "except the hall" and "but not in the hall"."""
        excluded = set[str]()
        for at, rooms in self.rooms.items():
            lead = at - 1
            while self._text(lead) in _ARTICLES | _PLACING | {"for"}:
                lead -= 1
            is_aside = self._text(lead) == "not" and self._text(lead - 1) in (PAUSE, "but", "and", "just")
            if is_aside or self._text(lead) in ("except", "excluding"):
                excluded.update(rooms)
        return excluded

    def left_out(self, rooms: Collection[str], devices: Collection[str]) -> Iterator[str]:
        """The rooms and devices that it names, other than these and the rooms that these devices are in."""
        things = [self.house.devices[name] for name in devices if name in self.house.devices]
        covered = {*rooms, *(thing.room for thing in things)}
        own = [term for thing in things for term in thing.terms]
        for at in self._matter():
            there = self.rooms.get(at)
            if there and covered.isdisjoint(there) and not any(likeness(self.terms[at], own_term) for own_term in own):
                yield self.house.rooms[next(iter(there))].label
        for device in self.named:
            if device not in things and "lamp" in device.kinds:
                yield device.label

    def missing(self) -> Iterator[str]:
        """The rooms and devices that it names and the house lacks, in the owner's words."""
        kinds = frozenset().union(*(device.kinds for device in self.house.devices.values()))
        for at in self._matter():
            term = self.terms[at]
            is_verb = term.text == "shed" and self._text(at - 1) not in _ARTICLES and not self._devices_at(at + 1)
            if self._text(at - 2) == "like" and self._text(at - 1) in ("a", "an"):
                continue
            if unknown := self._unknown_device(at):
                yield unknown
            elif term.rooms and not self._is_own(term) and not (is_verb or term.meanings - term.rooms):
                yield term.said
            elif self._has_other_number(at):
                yield f"{term.said} {self.terms[at + 1].said}"
            elif term.devices and term.devices.isdisjoint(kinds):
                yield term.said
            elif term.devices or term.rooms or at in self.rooms or term.text in ("room", "sensor"):
                strangers = [position for position in self._modifiers(at) if self._is_stranger(position, at)]
                if strangers:
                    yield " ".join(term.said for term in self.terms[min(strangers) : at + 1])

    def unknown_place(self) -> str | None:
        """A word that stands where a room would, as in "in the orangery"."""
        for at, term in enumerate(self.terms):
            lead = "in" if self._text(at + 1) == "lit" else self._text(at - 2).split(" ")[-1]
            is_placed = self._text(at - 1) in _DEFINITE and lead in _PLACING | {"for", "light", "heat", "warm", "keep"}
            if (
                not term.known
                and self.is_english
                and self._text(at - 1) not in ("a", "an")
                and (is_placed or self._devices_at(at + 1))
            ):
                return term.said
        return None

    def _unknown_device(self, at: int) -> str:
        """Words that the house does not have, used as a device is: "switch on the fountain", "the kiln is done"."""
        if self._text(at - 1) not in _DEFINITE or not self.is_english:
            return ""
        plain = vocabulary().plain | {PAUSE}
        words = list(
            itertools.takewhile(lambda term: not term.meanings and term.text not in plain, self.terms[at : at + 3])
        )
        after = [term for term in self.terms[at + len(words) :] if term.text not in ("is", "has", "get", "been", "was")]
        if (
            all(term.known for term in words)
            or any(map(self._is_own, words))
            or (after and (after[0].devices or at + len(words) in self.rooms))
        ):
            return ""
        is_switched = self._text(at - 2) in ("turn", "switch", "run") or (
            self._text(at - 3) in ("turn", "switch") and self._text(at - 2) in ("on", "off")
        )
        is_watched = bool(after) and (
            after[0].text in ("finish", "done", "left open")
            or (after[0].text == "open" and after[1:2] != [] and after[1].text not in _ARTICLES)
        )
        return " ".join(term.said for term in words) if is_switched or is_watched else ""

    def _has_other_number(self, at: int) -> bool:
        """Return whether a room is given a number that no room has, as in "bedroom 3" where there are only 1 and 2."""
        numbered = any(own.text.isdigit() for room in self.rooms.get(at, ()) for own in self.house.rooms[room].terms)
        then = self.terms[at + 1].quantity if at + 1 < len(self.terms) else None
        is_amount = then is not None and then.value >= 10 and bool(self.terms[at].rooms)  # "bedroom 21 by day"
        return (
            numbered and not is_amount and not self._text(at).isdigit() and then is not None and then.kind == "number"
        )

    def _text(self, at: int) -> str:
        return self.terms[at].text if 0 <= at < len(self.terms) else ""

    def _devices_at(self, at: int) -> Collection[str]:
        return self.terms[at].devices if at < len(self.terms) else ()

    def _is_own(self, said: Term) -> bool:
        return any(likeness(said, own) for own in self._own)

    def _matter(self) -> Iterator[int]:
        """The positions outside a reason, such as "so I can find the gate"."""
        in_reason = False
        for at, term in enumerate(self.terms):
            begins = term.text in _REASONS and at > 2 and self._text(at + 1) in ("i", "we", "that", "the", "it", "my")
            in_reason = (in_reason or (begins and self._text(at - 1) != PAUSE)) and term.text != PAUSE
            if not in_reason:
                yield at

    def _modifiers(self, noun: int) -> list[int]:
        """The positions of the words before a noun that say which one, nearest first."""
        found = []
        for at in range(noun - 1, max(noun - 4, -1), -1):
            term = self.terms[at]
            is_common = term.meanings - term.rooms or term.text in vocabulary().plain
            if term.text == PAUSE or (is_common and term.text not in vocabulary().qualifiers and at not in self.rooms):
                break
            found.append(at)
        return found

    def _is_stranger(self, at: int, noun: int) -> bool:
        """Whether a modifier picks out something that the house does not have, as in "the back door"."""
        term = self.terms[at]
        head = self.terms[noun]
        is_attached = all(self._text(position) not in _ARTICLES for position in range(at, noun))
        has_article = self._text(at - 1) in _DEFINITE
        if not is_attached or term.rooms or at in self.rooms or not self.is_english:
            return False
        if "lamp" in head.devices and term.text in _LAMP_SHAPES and self.rooms:
            return False
        if term.text in vocabulary().qualifiers and (has_article or not term.meanings):
            alike = [*self.house.devices.values(), *self.house.rooms.values()]
            alike = [device for device in alike if not head.devices or head.devices & device.kinds]
            if term.text == "front" and not all(map(_is_elsewhere, alike)):  # a door called just "Door" may be it
                return False
            return not any(likeness(term, own) for thing in alike for own in thing.terms)
        return (
            not term.known and (has_article or term.said.endswith("s")) and not term.said.endswith(("ing", "ed", "y"))
        )

    def _rooms(self) -> Iterator[tuple[int, Collection[str]]]:
        for at, said in enumerate(self.terms):
            near = self.terms[max(at - 2, 0) : at + 3]
            scores = {name: _room_score(said, near, room) for name, room in self.house.rooms.items()}
            if best := max(scores.values(), default=0):
                yield at, [name for name, score in scores.items() if score == best]
            elif said.rooms or "outside" in said.meanings:  # a porch that is only in the name of a lamp in the garden
                devices = (
                    device for device in self.house.devices.values() if any(likeness(said, own) for own in device.terms)
                )
                if rooms := {device.room for device in devices if device.room}:
                    yield at, sorted(rooms)

    def _is_named(self, device: NamedThing) -> bool:
        room = self.house.rooms[device.room].terms if device.room else ()
        own = [term for term in device.terms if not term.meanings and term not in room]
        special = [term for term in own if term.text not in vocabulary().plain]
        return bool(special) and all(self.find(term)[0] for term in special)


def _is_elsewhere(thing: NamedThing) -> bool:
    """Whether its name puts it somewhere other than at the front, as in "Side door" or "Garage door"."""
    return any(term.text in vocabulary().qualifiers or term.rooms - {"hall", "porch"} for term in thing.terms)


def _room_score(said: Term, near: Iterable[Term], room: NamedThing) -> float:
    """How well the words around a term name the room. It is 0 unless the term itself tells rooms apart."""
    matched = [own for own in room.terms if likeness(said, own)]
    found = [max(likeness(term, own) for term in near) for own in room.terms] if matched else []
    is_telling = any(own.rooms or (own.text not in vocabulary().words and not own.text.isdigit()) for own in matched)
    return sum(found) - 0.1 * found.count(0) if is_telling or (found and all(found)) else 0
