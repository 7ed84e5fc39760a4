"""Keeping what a step or a result asks for: a plugin's settings, and the names and rooms of its devices."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any

from engine_sdk.flows import Placement, Setting
from hub.actors import Actor
from hub.control.connections.flows.state import state_of
from hub.control.connections.plugin_settings import Secret, change_plugin
from hub.control.devices import devices
from hub.control.hub import Hub
from hub.control.settings_file import read_table
from hub.errors import Cause, Refusal
from hub.places import SETTINGS_NAME
from hub.words import fold
from hub.world.layout import device_id

OBSERVED_WITHIN = 5.0
_LOOK_EVERY = 0.05


async def save(
    hub: Hub, plugin: str, settings: Sequence[Setting], placements: Sequence[Placement], actor: Actor
) -> None:
    if settings:
        async with state_of(hub).saving:
            old = read_table(hub.directory, plugin)
            table = {key: value for key, value in old.items() if key != "enabled"}
            for setting in settings:
                value = Secret(str(setting.value)) if setting.secret and setting.value is not None else setting.value
                table = _with(table, (plugin,), setting.keys, value)
            await change_plugin(hub, plugin, dict.fromkeys(old) | table, actor=actor)
    for placement in placements:
        name = hub.layout.names.of(await _observed(hub, plugin, placement.device))
        await devices.assign(hub, [name], placement.room or None, placement.name or None, actor=actor)


def _with(table: object, above: Sequence[str], keys: Sequence[str], value: object) -> dict[str, Any]:
    """A copy of the table with the value at these keys. An inner table that a removal leaves empty goes too."""
    if not (isinstance(table, Mapping) and keys):
        raise Refusal(Cause.INVALID_FILE, f"in {SETTINGS_NAME}, write {'.'.join(above)} as a table")
    key = keys[0] if keys[0] in table else next((key for key in table if fold(key) == fold(keys[0])), keys[0])
    if keys[1:]:
        value = _with(table.get(key, {}), (*above, key), keys[1:], value) or None
    return {name: member for name, member in {**table, key: value}.items() if member is not None}


async def _observed(hub: Hub, plugin: str, id: str) -> str:
    """The device that has this id, or has an entity with it. Another plugin's does not count."""
    give_up_at = hub.clock.now() + OBSERVED_WITHIN
    while True:
        entity = hub.layout.entities.get(id)
        device = device_id(entity) if entity else id
        targets = {target for target, (hosted, _) in hub.registry.providers.items() if hosted.name == plugin}
        if device in hub.layout.devices and any(part.target_id in targets for part in hub.layout.parts(device)):
            return device
        if hub.clock.now() >= give_up_at:
            raise Refusal(Cause.NO_ANSWER, "the hub does not see the device yet; try again, or name it under Devices")
        await asyncio.sleep(_LOOK_EVERY)
