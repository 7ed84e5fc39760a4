"""A room: its card on Home, and the tiles on its own page."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from engine_sdk import DeviceKind, Value
from hub.control.hub import Hub
from hub.control.panels import attention
from hub.control.panels.panel import NO_AREA
from hub.control.rights import Account
from hub.sentences.language import say, say_for
from hub.sentences.states import in_words
from hub.web.house.controls import TileControl
from hub.web.house.tiles import kind_of_part, note_on, tile_of, worked_parts
from hub.web.pieces import LAYOUT, Canvas, Piece
from hub.world.layout import OWN_TARGET
from hub.world.names import RESERVED

PER_SHEET = 60
_OTHER_KIND = DeviceKind("other")  # after every kind with a place of its own, and before the sensors


class Pagination(NamedTuple):
    """Which part of a long list is shown. Every sheet is one tap away."""

    number: int
    total: int

    @classmethod
    def of(cls, asked: int, length: int) -> "Pagination":
        count = max(1, math.ceil(length / PER_SHEET))
        return cls(min(max(asked, 1), count), count)

    @property
    def shown(self) -> slice:
        return slice((self.number - 1) * PER_SHEET, self.number * PER_SHEET)


def devices_in(hub: Hub, area: str) -> list[str]:
    layout = hub.layout
    if area != NO_AREA:
        return list(layout.residents.get(area, ()))
    return [id for id, placed in layout.devices.items() if placed.area is None and is_a_device(hub, id)]


def is_a_device(hub: Hub, id: str) -> bool:
    """The sun, the weather and the house's values are not."""
    layout = hub.layout
    return layout.names.of(id) not in RESERVED and all(part.target_id != OWN_TARGET for part in layout.parts(id))


def rooms_of(hub: Hub, viewer: Account) -> list[str]:
    """Return the rooms that the viewer may see, in order. The devices that are in no room come last."""
    layout = hub.layout
    areas = sorted((id for id in layout.residents if viewer.sees(layout, id)), key=layout.names.of)
    return [*areas, NO_AREA] if viewer.sees(layout, None) and devices_in(hub, NO_AREA) else areas


def label_of_room(hub: Hub, area: str) -> str:
    return say("Not in a room") if area == NO_AREA else hub.layout.label(area)


def card_of(hub: Hub, area: str, *, heading: bool = False) -> Piece:
    return Piece(f"room-{hub.layout.names.of(area)}", card, (area, heading))


async def card(canvas: Canvas, area: str, heading: bool) -> str:
    """Draw a room's card: its temperature, who is in it, what is open, and one switch for all its lights."""
    hub = canvas.hub
    now = canvas.hub.clock.now()
    canvas.follow((LAYOUT,) if area == NO_AREA else (area,))
    meaning = hub.layout.area(area) if area in hub.layout.residents else None

    def read(name: str) -> Value:
        derived = meaning.derived.get(name) if meaning else None
        canvas.follow(entity_id for entity_id, _ in (derived.members if derived else ()))
        return hub.world.read((area, name), now).value if derived else None

    climate = [
        in_words(name, value, hub.world.spec((area, name)))
        for name in ("temperature", "humidity")
        if (value := read(name)) is not None
    ]
    lamps = meaning.groups["lights"].members if meaning and "lights" in meaning.groups else ()
    canvas.follow(lamps)
    states = [hub.world.read((id, "on"), now).value for id in lamps]
    devices = devices_in(hub, area)
    label = label_of_room(hub, area)
    worries = list(attention.worries(hub, devices))
    canvas.follow(part.id for id in devices for part in hub.layout.main_parts(id) if attention.dangers_of(part))
    lit = states.count(True)
    return await canvas.render(
        "house/card.html",
        name=hub.layout.names.of(area),
        label=label,
        heading=heading,
        climate=climate,
        occupied=read("occupancy"),
        window_open=read("windows.open"),
        door_open=read("doors.open"),
        danger=any(worry.kind == "danger" for worry in worries),
        unreachable=sum(worry.kind == "unreachable" for worry in worries),
        lit=lit,
        lights=_lights(states) if lamps else say_for("{count} device", "{count} devices", len(devices)),
        switch=TileControl("switch", area, "on", say("Lights in {room}", room=label), lit > 0) if lamps else None,
        note=note_on(canvas, lamps)[0],
    )


def _lights(states: Sequence[Value]) -> str:
    lit = states.count(True)
    count = len(states)
    if lit == count:
        return say_for("Light on", "{count} lights on", count)
    if lit:
        return say("{lit} of {count} on", lit=lit, count=count)
    if None in states:
        return say("{count} unknown", count=states.count(None))
    return say_for("Light off", "Lights off", count)


def room_of(area: str, sheet: int, favourites: tuple[str, ...]) -> Piece:
    return Piece("room", room, (area, sheet, favourites))


async def room(canvas: Canvas, area: str, sheet: int, favourites: tuple[str, ...]) -> str:
    hub = canvas.hub
    canvas.follow((LAYOUT,))
    ranks = {}
    for id in devices_in(hub, area):
        worked = worked_parts(hub, id)
        kinds = [kind_of_part(hub, part) or _OTHER_KIND for part in worked]
        ranks[id] = min((kind.order for kind in kinds), default=math.inf)
    devices = sorted(ranks, key=lambda id: (ranks[id], hub.layout.names.of(id)))
    sheets = Pagination.of(sheet, len(devices))
    tiles = {id: tile_of(hub, id, "room", favourites) for id in devices[sheets.shown]}
    return await canvas.render(
        "house/room.html",
        card=card_of(hub, area, heading=True),
        path=f"/rooms/{hub.layout.names.of(area)}",
        worked=[piece for id, piece in tiles.items() if ranks[id] < math.inf],
        sensors=[piece for id, piece in tiles.items() if ranks[id] == math.inf],
        sheets=sheets,
    )
