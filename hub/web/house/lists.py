"""The lists of all goals and all devices. Each row is a piece, so a change costs one row however large the house."""

from collections.abc import Sequence
from urllib.parse import urlencode

from hub.control.goals import sentences
from hub.control.hub import Hub
from hub.control.panels import panel
from hub.web.house.controls import controls_of
from hub.web.house.rooms import Pagination
from hub.web.house.tiles import in_brief, note_on
from hub.web.pieces import DECLARED, LAYOUT, MODE, Canvas, Piece, goal_topic
from hub.words import fold

MAX_SEARCH = 200


def goals_of(search: str, sheet: int) -> Piece:
    return Piece("goals", goals, (search[:MAX_SEARCH], sheet))


async def goals(canvas: Canvas, search: str, sheet: int) -> str:
    canvas.follow((DECLARED,))
    wanted = fold(search).split("_")
    found = sorted(id for id in canvas.hub.heart.goals if not search or _fits(canvas.hub, id, wanted))
    sheets = Pagination.of(sheet, len(found))
    return await canvas.render(
        "house/goals.html",
        rows=[Piece(f"goal-{id}", goal_row, (id,)) for id in found[sheets.shown]],
        search=search,
        sheets=sheets,
        query=urlencode({"search": search}),
    )


def _fits(hub: Hub, goal_id: str, wanted: Sequence[str]) -> bool:
    """Return whether each word is in the goal's name, or in that of a device that it reads or may move."""
    goal = hub.heart.goals[goal_id]
    entity_ids = {*goal.activation.mandate.entities, *(entity_id for entity_id, _ in goal.scope.inputs)}
    text = fold(" ".join((goal_id, *map(hub.layout.name, entity_ids))))
    return all(word in text for word in wanted)


async def goal_row(canvas: Canvas, goal_id: str) -> str:
    hub = canvas.hub
    canvas.follow((goal_topic(goal_id), MODE, LAYOUT, DECLARED))
    if (goal := hub.heart.goals.get(goal_id)) is None:
        return await canvas.render("house/nothing.html")
    canvas.follow(entity_id for entity_id, _ in goal.scope.inputs)
    return await canvas.render(
        "house/goal_row.html",
        goal=goal_id,
        sentence=sentences.of_goal(hub, goal_id),
        status=goal.status.status,
        latched=goal.record.guard.latched,
    )


def devices_of(area: str, search: str, sheet: int, welcome: bool, ticked: tuple[str, ...] = ()) -> Piece:
    return Piece("devices", devices, (area[:MAX_SEARCH], search[:MAX_SEARCH], sheet, welcome, ticked))


async def devices(canvas: Canvas, area: str, search: str, sheet: int, welcome: bool, ticked: tuple[str, ...]) -> str:
    hub = canvas.hub
    layout = canvas.hub.layout
    canvas.follow((LAYOUT,))
    found = [id for id in panel.find(hub, area, search) if canvas.sees(id)]
    sheets = Pagination.of(sheet, len(found))
    groups: dict[str | None, dict[str, Piece]] = {}
    for id in found[sheets.shown]:
        room = layout.devices[id].area
        rows = groups.setdefault(room and layout.names.of(room), {})
        rows[id] = Piece(f"row-{layout.names.of(id)}", device_row, (id,))
    return await canvas.render(
        "house/devices.html",
        groups=groups,
        ticked=ticked,
        filtered=bool(area or search),
        sheets=sheets,
        query=urlencode({"area": area, "search": search}) + "&welcome" * welcome,
    )


async def device_row(canvas: Canvas, device: str) -> str:
    hub = canvas.hub
    canvas.follow((device, LAYOUT))
    if device not in hub.layout.devices or not canvas.sees(device):
        return await canvas.render("house/nothing.html")
    canvas.follow(part.id for part in hub.layout.parts(device))
    row = panel.row(hub, device)
    switched = [hub.layout.entities[row["switch"]["id"]]] if row["switch"] and row["available"] else []
    controls = [control for part in switched for control in controls_of(hub, canvas.viewer, part, {})]
    return await canvas.render(
        "house/device_row.html",
        device=row,
        words=in_brief(hub, device),
        switch=next((control for control in controls if control.kind == "switch" and control.name == "on"), None),
        note=note_on(canvas, [part.id for part in switched])[0],
    )
