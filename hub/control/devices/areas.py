"""The rooms of the house, and the owner's names for them."""

import json
import re

from hub.actors import OWNER, Actor
from hub.control.hub import Hub
from hub.control.results.devices import AreaInfo, AreaList
from hub.errors import Cause, Refusal
from hub.words import listing, slug, suggestion
from hub.world.names import AREA
from hub.world.world import Delta


async def areas(hub: Hub) -> AreaList:
    return {"areas": [_area(hub, id) for id in sorted(hub.layout.residents, key=hub.layout.names.of)]}


async def rename(hub: Hub, area: str, name: str, *, actor: Actor = OWNER) -> AreaInfo:
    """Rename an area. Its old name goes on working, so no goal and no file has to change."""
    layout = hub.layout
    id = hub.layout.names.area_id(slug(area))
    if id not in layout.residents:
        nearest = suggestion(slug(area), layout.names_near(slug(area), areas_only=True))
        raise Refusal(Cause.UNKNOWN_NAME, f"{area[:80]!r} is no area{nearest}")
    refuse_a_name_in_use(hub, name, id)
    was = layout.label(id)
    layout.names.rename(id, name, lambda holder: holder in layout.devices or holder in layout.residents)
    hub.journal.did(actor, f"renamed the area {was} to {layout.label(id)}")
    hub.feed.publish(Delta(rearranged=layout.refresh_area(id)))
    hub.world.revision += 1
    result = _area(hub, id)
    await hub.store.save()
    return result


def refuse_a_name_in_use(hub: Hub, typed: str, taker: str) -> None:
    """A name stays with its area for as long as a goal or `engine.toml` calls it that, even after a rename.

    So does one that an allow list has for a device that is here, or the permission would pass to another.
    """
    name = slug(typed)
    holder = hub.layout.names.find(name)
    if holder is None or holder == taker:
        return
    if hub.layout.names.of(holder) != name and (holder in hub.layout.devices or holder in hub.layout.residents):
        for plugin, table in hub.settings.plugins.items():
            if isinstance(allowed := table.get("allow"), list) and name in (
                slug(str(allowed_name)) for allowed_name in allowed
            ):
                stands = f"the name {name!r} still stands for {hub.layout.label(holder)} in what {plugin} may command"
                raise Refusal(Cause.CONFLICT, f"{stands}; save those permissions again first")
    if not holder.startswith(AREA):
        return
    texts = ((id, json.dumps(goal.activation.source, ensure_ascii=False)) for id, goal in hub.heart.goals.items())
    users = [f"the goal {id}" for id, text in texts if name in (slug(head) for head in _heads(text))]
    users += ["engine.toml"] * any(slug(device.area or "") == name for device in hub.settings.devices.values())
    if users:
        label = hub.layout.label(holder)
        raise Refusal(Cause.CONFLICT, f"the name {name!r} is taken: it stands for {label} in {listing(users)}")


def _heads(text: str) -> list[str]:
    """The words in a goal's keys that may be an area: those before a full stop, and those quoted alone."""
    return re.findall(r'(?<![\w.])(\w+)(?=\.\w|"[],])', text)


def _area(hub: Hub, id: str) -> AreaInfo:
    names = hub.layout.names
    return {"name": names.of(id), "label": names.label(id), "devices": sorted(map(names.of, hub.layout.residents[id]))}
