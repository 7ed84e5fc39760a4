"""A device's tile: what it is for, how it is, how its last command stands, and who is in charge."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from engine_sdk import ACTIVITY, AVAILABLE, DeviceKind, EntityV1, EvidenceGrade, Role, Value
from engine_sdk.roles import kind_of
from hub.commands.machine import CommandState, Phase
from hub.control.devices import readings
from hub.control.hub import Hub
from hub.control.panels import attention
from hub.control.panels.who_controls import CommandProgress, ControlState, progress_of, who_controls
from hub.sentences import language
from hub.sentences.labels import goal_title
from hub.sentences.language import say, template
from hub.sentences.states import in_words, is_telling, label_of, option_label, with_its_name
from hub.web.house.controls import HUE, TileControl, controls_of
from hub.web.pieces import LAYOUT, MODE, Canvas, Piece, goal_topic

Place = Literal["room", "home", "page"]

MAX_PARTS = 12
MAX_READINGS = 3
_SENSED = {
    "temperature": "thermometer", "humidity": "drop", "moisture": "drop", "illuminance": "sun", "smoke": "flame",
    "gas": "flame", "carbon_monoxide": "flame", "power": "bolt", "energy": "bolt", "vibration": "pulse",
    **dict.fromkeys(("occupancy", "motion", "presence"), "person"),
    **dict.fromkeys(("open", "door", "window", "opening", "garage_door"), "door"),
}  # fmt: skip
_NOTABLE = frozenset({"open", "door", "window", "opening", "garage_door", "occupancy", "motion", "presence"})
_FOLDED = ("color_temperature", HUE, "tilt", "preset", "fan_mode", "source", "say")
_ADJUSTMENTS = ("home.number", "home.select", "home.button", "home.speech")
_PROGRESS = {
    CommandProgress.FAILED: (template("It did not work"), "bad"),
    CommandProgress.NO_ANSWER: (template("No answer"), "bad"),
    CommandProgress.SENDING: (template("Sending…"), "busy"),
    CommandProgress.MOVING: (template("On its way…"), "busy"),
    CommandProgress.UNCONFIRMED: (template("Not confirmed"), "warn"),
    CommandProgress.CONFIRMED: (template("Confirmed"), "good"),
}
_FAILURES = {
    Phase.JAMMED: template("It jammed"),
    Phase.STALLED: template("It stopped on its way"),
    Phase.REVERSED: template("It turned back"),
}
_KEEPING = {
    ControlState.KEPT: template("Kept by {goal}"),
    ControlState.TROUBLED: template("{goal} cannot keep it"),
    ControlState.STANDING_BY: template("{goal} may move it"),
    ControlState.PAUSED: template("{goal} is paused"),
}


class CommandNote(NamedTuple):
    """How a command stands."""

    progress: CommandProgress
    text: str
    tone: str


class InCharge(NamedTuple):
    keeping: ControlState
    text: str
    goal: str | None
    """None if its page is not open to the viewer."""


@dataclass(frozen=True)
class TilePart:
    """One thing that can be worked, such as one channel of a double switch."""

    label: str
    state: str
    active: bool
    switch: TileControl | None
    controls: Sequence[TileControl]
    folded: Sequence[TileControl]
    note: CommandNote | None
    charge: InCharge | None


def tile_of(hub: Hub, device: str, place: Place, favourites: Sequence[str]) -> Piece:
    return Piece(f"tile-{hub.layout.names.of(device)}", tile, (device, place, device in favourites))


def worked_parts(hub: Hub, device: str) -> list[EntityV1]:
    """Return the parts for a device's main function. A number or a choice counts only if there is nothing else."""
    main = [part for part in readings.row_parts(hub, device) if not part.diagnostic]
    worked = [part for part in main if hub.registry.capabilities(part)]
    appliances = [part for part in worked if not set(part.families) <= set(_ADJUSTMENTS)]
    return (appliances or (worked if len(worked) == len(main) else []))[:MAX_PARTS]


def kind_of_part(hub: Hub, part: EntityV1) -> DeviceKind | None:
    """Return the kind whose icon the part gets, if any. A switch is shown as the lamp, valve or siren that it works."""
    kinds = hub.registry.shown_kinds
    does = part.attributes.get("does")
    return kinds[does] if part.entity_type == "switch" and does in kinds else kinds.get(kind_of(part))


async def tile(canvas: Canvas, device: str, place: Place, starred: bool) -> str:
    hub = canvas.hub
    layout = canvas.hub.layout
    canvas.follow((device, LAYOUT))
    if device not in layout.devices or not canvas.sees(device):
        return await canvas.render("house/nothing.html")
    worked = worked_parts(hub, device)
    area = layout.devices[device].area
    others = _sensing_parts(hub, device, worked)
    has_keys = any(spec.event for part in readings.row_parts(hub, device) for spec in part.properties.values())
    canvas.follow(part.id for part in (*worked, *others, *layout.main_parts(device)))
    parts = [part_of(canvas, part) for part in worked]
    sensed = _sensed(hub, others)
    worries = {worry.kind for worry in attention.worries(hub, [device])}
    kind = kind_of_part(hub, worked[0]) if worked else None
    plain_icon = "remote" if has_keys else "dot"
    if worked:
        shown = ("power",) if kind else ()
        sensed = [reading for reading in sensed if reading.name in (*shown, *attention.DANGERS) and reading.value]
    return await canvas.render(
        "house/tile.html",
        device=device,
        name=layout.names.of(device),
        label=layout.names.label(device),
        room=layout.label(area) if area and place == "home" else None,
        place=place,
        starred=starred,
        kind=kind.id if kind else "sensor",
        icon=kind.icon
        if kind
        else next((_SENSED[reading.name] for reading in sensed if reading.name in _SENSED), plain_icon),
        active=any(part.active for part in parts)
        or any(reading.name in _NOTABLE and reading.value is True for reading in sensed),
        parts=parts,
        readings=list(dict.fromkeys(reading.words for reading in sensed))[:MAX_READINGS],
        worries=worries,
    )


def in_brief(hub: Hub, device: str) -> list[str]:
    """How a device is, in the words of its tile."""
    worked = worked_parts(hub, device)
    now = hub.clock.now()
    words = [
        _state(part, {name: hub.world.read((part.id, name), now).value for name in part.properties}) for part in worked
    ]
    sensed = _sensed(hub, _sensing_parts(hub, device, worked))
    words += [reading.words for reading in sensed if not any(words) or (reading.name == "power" and reading.value)]
    return list(dict.fromkeys(filter(None, words)))[:MAX_READINGS]


def _sensing_parts(hub: Hub, device: str, worked: Sequence[EntityV1]) -> list[EntityV1]:
    others = [part for part in readings.row_parts(hub, device) if part not in worked and not part.families]
    if worked or readings.row_keys(hub, [part for part in others if not part.diagnostic]):
        return others
    return [part for part in hub.layout.parts(device) if "battery" in part.properties]  # all that a remote has to say


class _Sensed(NamedTuple):
    name: str
    value: Value
    words: str


def _sensed(hub: Hub, parts: Sequence[EntityV1]) -> list[_Sensed]:
    """Return the readings that a tile shows: the one that the device is for, then known ones that need no name."""
    found = []
    now = hub.clock.now()
    dangers = {(part.id, name) for part in parts for name in attention.dangers_of(part)}
    keys = sorted(readings.row_keys(hub, parts), key=lambda key: (key not in dangers, key[1] in attention.DANGERS))
    for number, (entity_id, name) in enumerate(keys):
        value = hub.world.read((entity_id, name), now).value
        spec = hub.world.spec((entity_id, name))
        if value is not None and (number == 0 or is_telling(name, value, spec)):
            label = hub.layout.part_label(hub.layout.entities[entity_id]) if name == "value" else label_of(name)
            found.append(_Sensed(name, value, with_its_name(name, label, value, spec)))
        elif number == 0:
            found.append(_Sensed(name, None, say("Unknown")))
    return found


def part_of(canvas: Canvas, part: EntityV1) -> TilePart:
    hub = canvas.hub
    now = canvas.hub.clock.now()
    seen = {name: hub.world.read((part.id, name), now) for name in part.properties}
    values = {name: observation.value for name, observation in seen.items()}
    note, command = note_on(canvas, [part.id])
    wanted = command.parameters if command and note and note.tone == "busy" else {}
    controls = controls_of(hub, canvas.viewer, part, wanted)
    switch = next((control for control in controls if control.kind == "switch" and control.name == "on"), None)
    folded = [
        control
        for control in controls
        if control.name in _FOLDED or (control.name == "mode" and control.kind == "choice")
    ]
    controls.sort(key=lambda control: control.name != "setpoint")
    state = _state(part, values) if hub.world.read((part.id, AVAILABLE), now).value else say("Unreachable")
    if any(observation.grade is EvidenceGrade.INFERRED for observation in seen.values()):
        state = say("{state} (assumed)", state=state)
    running = any(values.get(name) is True for name in ("on", "open", "playing")) or values.get("locked") is False
    return TilePart(
        label=hub.layout.part_label(part),
        state=state,
        active=running or (values.get("action") in ("heating", "cooling") and values.get("mode") != "off"),
        switch=switch,
        controls=[control for control in controls if control is not switch and control not in folded],
        folded=folded,
        note=note,
        charge=_in_charge(canvas, part.id),
    )


def _state(part: EntityV1, values: Mapping[str, Value]) -> str:
    """`On · 40 %`, `Open · 30 %`, `19.5 °C · Heating`."""
    names = ["on", "open", "locked", "playing", "brightness", "speed", "position", "temperature", "humidity", "value"]
    if values.get("on") is False or (values.get("open") is False and not values.get("position")):
        names = ["on", "open"]
    words = [in_words(name, values[name], part.properties[name]) for name in names if values.get(name) is not None]
    doing = "off" if values.get("mode") == "off" else values.get("action") or values.get("state")
    moving = values.get(ACTIVITY) if values.get(ACTIVITY) != "idle" else None
    words += [option_label(activity[:40]) for activity in (doing, moving) if activity and isinstance(activity, str)]
    return " · ".join(words) or (say("Unknown") if values and not any(values.values()) else "")


def note_on(canvas: Canvas, entity_ids: Iterable[str]) -> tuple[CommandNote | None, CommandState | None]:
    """Return a note on the command that stands worst. No reading tells when that changes, so it is redrawn soon."""
    found = [pair for id in entity_ids if (pair := progress_of(canvas.hub, id))]
    if not found:
        return None, None
    progress, command = min(found, key=lambda pair: list(CommandProgress).index(pair[0]))
    canvas.again_in(5 if progress in (CommandProgress.FAILED, CommandProgress.NO_ANSWER) else 0.4)
    text, tone = _PROGRESS[progress]
    return CommandNote(progress, say(_FAILURES.get(command.phase, text)), tone), command


def _in_charge(canvas: Canvas, entity_id: str) -> InCharge | None:
    hub = canvas.hub
    if movers := hub.heart.movers(entity_id):
        canvas.follow((MODE, *map(goal_topic, movers)))
    if (control := who_controls(hub, entity_id)) is None:
        return None
    goal = control.goal if canvas.may("goals.show") else None
    if control.until is None:
        title = goal_title(goal, hub.layout.names) if goal else say("the house")
        return InCharge(control.keeping, language.sentence(say(_KEEPING[control.keeping], goal=title)), goal)
    canvas.again_in(control.until - hub.clock.now())
    time = moment(hub, hub.clock.wall_at(control.until))
    who = hub.commands.devices[entity_id].moved_by
    text = say("Set by {who}, until {time}", who=who, time=time) if who else say("Yours until {time}", time=time)
    return InCharge(control.keeping, text, goal)


def moment(hub: Hub, wall: float) -> str:
    return language.moment(hub.clock.local(round(wall)), hub.clock.local(hub.clock.wall()))


def details_of(hub: Hub, device: str, favourites: Sequence[str]) -> Piece:
    return Piece("device", details, (device, device in favourites))


async def details(canvas: Canvas, device: str, starred: bool) -> str:
    """A device's own page: its tile and its readings, with its settings and diagnostics folded away."""
    hub = canvas.hub
    canvas.follow((device, LAYOUT))
    if device not in hub.layout.devices or not canvas.sees(device):
        return await canvas.render("house/nothing.html", text=say("This device is no longer here."))
    worked = worked_parts(hub, device)
    parts = sorted(hub.layout.parts(device), key=lambda part: (part.diagnostic, hub.layout.part_label(part)))
    settings = [part for part in parts if part not in worked and hub.registry.capabilities(part)]
    read = [part for part in parts if part not in settings]

    def rows(parts: Iterable[EntityV1]) -> list[Piece]:
        names = {part.id: name for name, part in hub.layout.part_names(device).items()}
        return [Piece(f"part-{names[part.id]}", part_rows, (part.id, part in settings)) for part in parts]

    return await canvas.render(
        "house/details.html",
        tile=tile_of(hub, device, "page", [device] if starred else []),
        readings=rows(part for part in read if not part.diagnostic and _has_a_state(part)),
        settings=rows(settings),
        diagnostics=rows(part for part in read if part.diagnostic),
    )


def _has_a_state(part: EntityV1) -> bool:
    return any(not spec.event for spec in part.properties.values())


async def part_rows(canvas: Canvas, entity_id: str, is_setting: bool) -> str:
    hub = canvas.hub
    canvas.follow((entity_id, LAYOUT))
    part = hub.layout.entities.get(entity_id)
    if part is None or not canvas.sees(entity_id):
        return await canvas.render("house/nothing.html")
    if is_setting:
        return await canvas.render("house/setting.html", part=part_of(canvas, part))
    label = hub.layout.part_label(part)
    rows = []
    for name, spec in part.properties.items() if part.role is not Role.SECRET else ():
        seen = readings.observation(hub, (entity_id, name))
        own = label if len(part.properties) == 1 else f"{label} {label_of(name).lower()}" if part.name else None
        if not spec.event:
            words = in_words(name, hub.world.read((entity_id, name), hub.clock.now()).value, spec)
            rows.append((own if own and part.name else label_of(name), words, seen))
    return await canvas.render("house/readings.html", label=label, rows=rows, secret=part.role is Role.SECRET)
