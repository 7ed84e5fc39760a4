"""The microcontrollers: how they fare, what passes between them and the hub, and adopting a serial port."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, cast

from engine_sdk import ContractError, Describer, EntityV1, Tap
from hub.actors import OWNER, Actor
from hub.control.hub import Hub
from hub.control.results.connections import (
    AdoptedController,
    ControllerInfo,
    ControllerList,
    ControllerName,
    TrafficList,
    TrafficMessage,
)
from hub.control.settings_file import change_plugin, read_table
from hub.errors import Cause, Refusal
from hub.plugins.hosted import PluginFault
from hub.words import fold, slug, suggestion

PLUGIN = TARGET = ENTITY_TYPE = "controller"
BY_ID = Path("/dev/serial/by-id")
MAX_NAME = 40
_SERIAL_PORT = re.compile(r"/dev/(tty[A-Za-z]+\d+|rfcomm\d+|pts/\d+)")


async def controllers(hub: Hub) -> ControllerList:
    """With the ports that could be adopted. They are only listed: none is opened."""
    listed = sorted((_described(hub, each) for each in _boards(hub)), key=lambda each: each["name"])
    taken = {Path(each["address"]).resolve() for each in listed}
    return {"controllers": listed, "ports": [str(each) for each in _ports() if each.resolve() not in taken]}


async def show(hub: Hub, name: str) -> ControllerInfo:
    return _described(hub, _find(hub, name))


async def traffic(hub: Hub, name: str, after: int = 0) -> TrafficList:
    board = _find(hub, name)
    hosted, provider = hub.registry.providers[board.target_id]
    assert isinstance(provider, Tap)
    with _answering():
        messages = hosted.call(provider.traffic, board.id, after)
    moments = (hub.clock.local(hub.clock.wall_at(each["at"])).isoformat(timespec="milliseconds") for each in messages)
    return {"messages": [cast(TrafficMessage, {**each, "at": at}) for each, at in zip(messages, moments, strict=True)]}


async def adopt(hub: Hub, name: str, port: str, baud: int | None = None, *, actor: Actor = OWNER) -> AdoptedController:
    """Adopting a name again moves it to another port, and its goals go on working."""
    if not any(each.isalnum() for each in name) or len(name) > MAX_NAME:
        raise Refusal(Cause.INVALID_VALUE, f"a name needs a letter or a digit, and at most {MAX_NAME} characters")
    if read_table(hub.directory, PLUGIN).get("enabled") is False:
        raise Refusal(Cause.CONFLICT, "engine.toml turns controllers off; remove enabled = false from [controller]")
    stable, boards = _stable_name(port), _configured(hub)
    key = _key(boards, name) or slug(name)
    kept = {setting: value for setting, value in boards.get(key, {}).items() if fold(setting) not in ("port", "topic")}
    board = kept | {"port": stable} | ({"baud": baud} if baud is not None else {})
    await _run_with(hub, boards | {key: board}, actor)
    return {"name": key, "port": stable}


async def forget(hub: Hub, name: str, *, actor: Actor = OWNER) -> ControllerName:
    """The hub closes its port, and its jobs end with their leases."""
    boards = _configured(hub)
    if not (key := _key(boards, name)):
        raise Refusal(Cause.UNKNOWN_NAME, f"engine.toml names no controller {name[:80]!r}{suggestion(name, boards)}")
    del boards[key]
    await _run_with(hub, boards, actor)
    return {"name": key}


async def _run_with(hub: Hub, boards: Mapping[str, Any], actor: Actor) -> None:
    try:
        await change_plugin(hub, PLUGIN, {"boards": boards or None}, actor=actor)
    finally:
        if coordinator := hub.feed.coordinators.get(TARGET):
            await coordinator.look()  # so that the boards can be shown at once


def _boards(hub: Hub) -> list[EntityV1]:
    return [
        each for each in hub.layout.entities.values() if (each.target_id, each.entity_type) == (TARGET, ENTITY_TYPE)
    ]


def _find(hub: Hub, name: str) -> EntityV1:
    known = {slug(_described(hub, each)["name"]): each for each in _boards(hub)}
    if slug(name) not in known:
        raise Refusal(Cause.UNKNOWN_NAME, f"there is no controller {name[:80]!r}{suggestion(name, known)}")
    return known[slug(name)]


def _described(hub: Hub, board: EntityV1) -> ControllerInfo:
    hosted, provider = hub.registry.providers[board.target_id]
    assert isinstance(provider, Describer)
    with _answering():
        described = dict(hosted.call(provider.describe, board.id))
    described["channels"] = [each | {"device": hub.layout.name(each["entity"])} for each in described["channels"]]
    return cast(ControllerInfo, described)


@contextlib.contextmanager
def _answering() -> Iterator[None]:
    try:
        yield
    except (PluginFault, ContractError) as fault:
        raise Refusal(Cause.NO_ANSWER, str(fault)) from None


def _ports() -> list[Path]:
    return sorted(BY_ID.glob("*"))


def _stable_name(port: str) -> str:
    """`/dev/ttyACM0` is whatever was plugged in first; a name under `by-id` is always the same board."""
    given = Path(port.strip())
    try:
        if not (given.is_absolute() and _SERIAL_PORT.fullmatch(str(device := given.resolve(strict=True)))):
            raise Refusal(Cause.INVALID_VALUE, f"{port[:200]} is not a serial port")
    except (OSError, ValueError, RuntimeError):
        raise Refusal(
            Cause.UNKNOWN_NAME, f"there is no port {port[:200]}; engine controllers list shows them"
        ) from None
    by_id = (each for each in _ports() if each.resolve() == device)
    return str(given if given.is_symlink() else next(by_id, given))


def _configured(hub: Hub) -> dict[str, Any]:
    boards = read_table(hub.directory, PLUGIN).get("boards", {})
    if not (isinstance(boards, Mapping) and all(isinstance(each, Mapping) for each in boards.values())):
        raise Refusal(Cause.INVALID_FILE, "in engine.toml, write each controller as a [controller.boards.NAME] table")
    return dict(boards)


def _key(boards: Mapping[str, Any], name: str) -> str | None:
    return next((key for key in boards if slug(key) == slug(name)), None)
