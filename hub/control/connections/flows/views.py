"""A plugin's items and data as the page and the command line get them, with the owner's names for its devices."""

from collections.abc import Sequence
from typing import Any

from engine_sdk import canonical_data
from engine_sdk.flows import Item
from hub.control.hub import Hub, Json
from hub.world.layout import device_id


def items(hub: Hub, plugin: str, listed: Sequence[Item]) -> list[Json]:
    """Each also has `name`, its label for the command line, and `device`, the name of its entity's device if any.

    `grant` becomes the name of the plugin whose grant it leads to, or None.
    """
    shown = []
    for item in listed:
        entity = hub.layout.entities.get(item.entity)
        label = item.label or (hub.layout.label(entity.id) if entity else item.entity)
        name = item.label or (hub.layout.name(entity.id) if entity else item.entity)
        device = hub.layout.names.of(device_id(entity)) if entity else None
        grant = plugin if item.grant else None
        shown.append(canonical_data(item) | {"label": label, "name": name, "device": device, "grant": grant})
    return shown


def with_device_names(hub: Hub, data: Any) -> Any:
    if isinstance(data, list):
        return [with_device_names(hub, member) for member in data]
    if not isinstance(data, dict):
        return data
    named = {key: with_device_names(hub, value) for key, value in data.items()}
    if isinstance(id := data.get("entity"), str):
        named["device"] = hub.layout.name(id)
    return named
