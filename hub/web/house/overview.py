"""Home: what needs someone, then the mode, the scenes, the favourites, the rooms, and the house's values."""

import asyncio
import functools
from datetime import datetime

from hub.control.authoring import drafts, offers
from hub.control.autonomy import learning
from hub.control.goals import alerts, approvals, modes, sentences
from hub.control.household import people, values
from hub.control.hub import Hub, Json
from hub.control.operations import perform
from hub.control.panels import attention
from hub.control.results.household import ValueInfo
from hub.control.system import state
from hub.heart.status import Status
from hub.sentences import language
from hub.sentences.language import say
from hub.sentences.states import in_words, rounded
from hub.web.house import controls
from hub.web.house.controls import TileControl
from hub.web.house.rooms import Pagination, card_of, is_a_device, rooms_of
from hub.web.house.tiles import moment, tile_of, worked_parts
from hub.web.pieces import ATTENTION, DECLARED, LAYOUT, MODE, Canvas, Piece, goal_topic
from hub.words import parse_time_of_day
from hub.world.names import HOUSE

MAX_SHOWN = 20
MAX_TROUBLED = 5
HOUSE_MODE = "mode"
_UNANNOUNCED = 10.0  # how often to look for what tells no listener, such as a plugin's problem or a new scene
_DEVICES_PER_TURN = 250
_OFFERED = ("ready_for_approval", "pending_approval")


def home_of(sheet: int, favourites: tuple[str, ...]) -> Piece:
    return Piece("home", home, (sheet, favourites))


async def home(canvas: Canvas, sheet: int, favourites: tuple[str, ...]) -> str:
    hub = canvas.hub
    canvas.follow((LAYOUT,))
    rooms = rooms_of(hub, canvas.viewer)
    sheets = Pagination.of(sheet, len(rooms))
    starred = [id for id in favourites if id in hub.layout.devices and canvas.sees(id)]
    tiles = {id: tile_of(hub, id, "home", favourites) for id in starred}
    return await canvas.render(
        "house/home.html",
        clock=Piece("clock", clock),
        needs=Piece("needs", needs),
        house_mode=Piece("house-mode", house_mode),
        scenes=Piece("scenes", scenes),
        household=Piece("household", household),
        hub_mode=Piece("hub-mode", hub_mode),
        worked=[piece for id, piece in tiles.items() if worked_parts(hub, id)],
        sensors=[piece for id, piece in tiles.items() if not worked_parts(hub, id)],
        rooms=[card_of(hub, area) for area in rooms[sheets.shown]],
        sheets=sheets,
    )


async def clock(canvas: Canvas) -> str:
    hub = canvas.hub
    now = hub.clock.local(hub.clock.wall())
    canvas.again_in(60 - now.second)
    weekday = say(list(language.WEEKDAYS.values())[now.weekday()])
    return await canvas.render(
        "house/clock.html",
        time=language.time_of_day(now.hour * 3600 + now.minute * 60) if hub.clock.trusted() else None,
        day=say("{weekday} {date}", weekday=weekday, date=language.day_of_year(now.month, now.day)),
    )


async def needs(canvas: Canvas) -> str:
    """A guest is told only of their own rooms, and so is never told that all is well."""
    hub = canvas.hub
    informed = canvas.may("alerts.list")
    canvas.follow((ATTENTION, MODE, LAYOUT, DECLARED))
    canvas.again_in(_UNANNOUNCED)
    worries = await _worries(canvas)
    troubled = [goal for goal in hub.heart.goals.values() if informed and attention.is_troubled(goal)]
    troubled.sort(key=lambda goal: (not goal.record.guard.latched, goal.status.status is not Status.DEGRADED, goal.id))
    waiting = (await approvals.approvals(hub))["approvals"] if canvas.may("approvals.list") else []
    summary = modes.summary(hub)
    canvas.follow(map(goal_topic, (*(goal.id for goal in troubled), *(approval["goal"] for approval in waiting))))
    suggestions = (await learning.suggestions(hub))["suggestions"] if canvas.may("suggestions.list") else []

    def of_kind(kind: str) -> list[str]:
        return list(dict.fromkeys(worry.device for worry in worries if worry.kind == kind))

    return await canvas.render(
        "house/needs.html",
        informed=informed,
        mode=summary["mode"],
        paused=summary["paused"],
        paused_until=summary["paused_until"],
        alerts=(await alerts.alerts(hub, acknowledged=True))["alerts"] if informed else [],
        dangers=[(worry.device, in_words(worry.reading, True, None)) for worry in worries if worry.kind == "danger"],
        approvals=waiting,
        protection_off=summary["protection_off"] if informed else [],
        problems=list(state.problems(hub)) if informed else [],
        troubled=troubled,
        joined=list(offers.offers(hub)) if canvas.may("goals.accept") else [],
        drafts=(await drafts.drafts(hub))["drafts"] if canvas.may("drafts.accept") else [],
        suggested=sum(suggestion["status"] in _OFFERED for suggestion in suggestions),
        unreachable=of_kind("unreachable"),
        jammed=of_kind("jammed"),
        low=of_kind("battery"),
        has_goals=bool(hub.heart.goals),
        sentence_of=functools.partial(sentences.of_goal, hub),
        at=functools.partial(_at, hub),
        deed=lambda approval: _deed(hub, approval),
        most=MAX_SHOWN,
        few=MAX_TROUBLED,
    )


async def _worries(canvas: Canvas) -> list[attention.AttentionItem]:
    hub = canvas.hub
    devices = [id for id in hub.layout.devices if canvas.sees(id)]
    found: list[attention.AttentionItem] = []
    for start in range(0, len(devices), _DEVICES_PER_TURN):
        await asyncio.sleep(0)  # a goal that is due goes first
        found += attention.worries(hub, devices[start : start + _DEVICES_PER_TURN])
    return [worry for worry in found if worry.device in hub.layout.devices and is_a_device(hub, worry.device)]


def _deed(hub: Hub, approval: Json) -> str:
    asked = hub.heart.goals[approval["goal"]].record.approvals if approval["goal"] in hub.heart.goals else {}
    entity_id = next((id for id, pending in asked.items() if pending.id == approval["id"]), None)
    return sentences.deed(hub, entity_id, approval["parameters"]) if entity_id else str(approval["text"])


def _at(hub: Hub, iso: str) -> str:
    return moment(hub, datetime.fromisoformat(iso).timestamp())


async def scenes(canvas: Canvas) -> str:
    hub = canvas.hub
    canvas.follow((HOUSE, LAYOUT, DECLARED, *(id for scene in hub.scenes.scenes.values() for id in scene.movable)))
    canvas.again_in(_UNANNOUNCED)
    return await canvas.render("house/scenes.html", **await perform(hub, "scenes.list", {}, canvas.viewer))


async def _values(canvas: Canvas) -> list[ValueInfo]:
    canvas.follow((HOUSE, DECLARED))
    canvas.again_in(_UNANNOUNCED)
    return list((await values.values(canvas.hub))["values"]) if canvas.may("values.list") else []


def _is_the_mode(value: ValueInfo) -> bool:
    return bool(value["name"] == HOUSE_MODE and value["kind"] == "choice")


async def house_mode(canvas: Canvas) -> str:
    found = next(filter(_is_the_mode, await _values(canvas)), None)
    return await canvas.render("house/house_mode.html", control=found and _control(found))


async def household(canvas: Canvas) -> str:
    hub = canvas.hub
    rows = []
    for value in await _values(canvas):
        turn = value["next"]
        then = turn and say("{value} from {time}", value=_words(value, turn["value"]), time=_at(hub, turn["at"]))
        if not _is_the_mode(value):
            rows.append(value | {"control": _control(value), "words": _words(value, value["value"]), "then": then})
    known = (await people.people(hub))["people"] if canvas.may("people.list") else []
    return await canvas.render("house/household.html", house_values=rows, people=known)


def _words(about: ValueInfo, value: bool | float | str | None) -> str:
    if about["kind"] == "time" and isinstance(value, str):
        return language.time_of_day(parse_time_of_day(value))
    if isinstance(value, int | float) and not isinstance(value, bool):
        return rounded(value, about["unit"])
    return in_words("", value, None)


def _control(value: ValueInfo) -> TileControl | None:
    name = value["name"]
    label = value["label"]
    now = value["value"]
    kind = value["kind"]
    if kind == "choice":
        return controls.choice(TileControl("choice", name, "value", label, now, action="/flags"), value["choices"])
    if kind == "number":
        limits = value["min"], value["max"], value["step"], value["unit"]
        return controls.stepper(TileControl("stepper", name, "value", label, now, *limits, action="/flags"))
    if kind == "derived":
        return None
    return TileControl("time" if kind == "time" else "switch", name, "value", label, now, action="/flags")


async def hub_mode(canvas: Canvas) -> str:
    canvas.follow((MODE,))
    return await canvas.render("house/hub_mode.html", mode=canvas.hub.modes.mode.name)
