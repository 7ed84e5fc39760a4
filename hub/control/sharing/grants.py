"""Lending the house to a plugin, and the owner's operations on its grant."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from engine_sdk.house import HOUSE_VALUE, SCENE, House, HouseAccess
from hub.actors import HUB, OWNER, Actor
from hub.authority.house_grant import KIND, Grant, least
from hub.control import doors
from hub.control.hub import Hub
from hub.control.results.connections import GrantInfo, SharedPart
from hub.errors import Cause, Refusal
from hub.plugins.hosted import HostedPlugin
from hub.words import fold, listing, suggestion
from hub.world.lookup import path_of

if TYPE_CHECKING:
    from hub.control.sharing.parts import ShareablePart

MAX_CHOICES = 5000
_MAY = {
    HouseAccess.NONE: "neither read nor command the house",
    HouseAccess.READ: "read the house",
    HouseAccess.COMMAND: "read and command the house",
}


def lend_house(hub: Hub, hosted: HostedPlugin) -> House | None:
    """Turning a plugin on grants what it asks for then. What a later version asks for takes the owner's consent."""
    name = hosted.name
    asked = hosted.manifest.house_access
    if name not in hub.grants and not hosted.manifest.autostart:
        _store(hub, name, Grant(asked))
        if asked is not HouseAccess.NONE:
            hub.journal.did(HUB, f"let the plugin {name} {_MAY[asked]}, but for locks, gates and sensitive readings")
        hub.store.commit()
    if asked is HouseAccess.NONE:
        return None
    from hub.control.sharing.house import SharedHouse

    house = SharedHouse(hub, hosted, lambda: _in_force(hub, name))
    hub.grant_listeners[name] = house.look_again
    hub.tasks.spawn(house.run(), name)
    return house


async def show(hub: Hub, plugin: str) -> GrantInfo:
    """What a plugin may read and command."""
    name = _plugin_name(hub, plugin)
    grant = _in_force(hub, name)
    manifest = hub.host.catalog[name].manifest
    assert manifest
    choices = replace(grant, access=HouseAccess.READ)
    parts: list[SharedPart] = [
        {
            "id": part.id,
            "name": typed,
            "label": part.label,
            "kind": part.kind,
            "room": part.room,
            "caution": caution,
            "shared": choices.covers(part.id, caution),
        }
        for part, typed, caution in _main_parts(hub)
    ]
    parts.sort(key=_place)
    title = manifest.title or name
    return {"plugin": name, "title": title, "access": grant.access, "asks": manifest.house_access, "parts": parts}


def _place(part: SharedPart) -> tuple[object, ...]:
    """What needs a tick comes first. Then come the scenes, the house values, each room, and what is in no room."""
    kind = {SCENE: 0, HOUSE_VALUE: 1}.get(part["kind"], 2 if part["room"] else 3)
    return part["caution"] is None, kind, fold(part["room"] or ""), fold(part["label"])


async def change(
    hub: Hub,
    plugin: str,
    access: HouseAccess | None = None,
    share: Sequence[str] = (),
    withhold: Sequence[str] = (),
    *,
    actor: Actor = OWNER,
) -> GrantInfo:
    """A part goes by its name or its id. A device's name stands for all its main parts."""
    name = _plugin_name(hub, plugin)
    if len(share) + len(withhold) > MAX_CHOICES:
        raise Refusal(Cause.INVALID_VALUE, f"name at most {MAX_CHOICES} parts")
    if access and least(access, _asked(hub, name)) is not access:
        raise Refusal(Cause.INVALID_VALUE, f"the plugin {name} asks only to {_MAY[_asked(hub, name)]}")
    known = _by_name(hub)
    shared = _find(known, share)
    withheld = _find(known, withhold)
    if both := sorted(shared[id].name for id in shared.keys() & withheld.keys()):
        raise Refusal(Cause.INVALID_VALUE, f"{listing(both, 20)} cannot be both shared and withheld")
    before = _in_force(hub, name)
    grant = before.with_choices({id: candidate.caution for id, candidate in shared.items()}, set(withheld))
    _store(hub, name, replace(grant, access=access or grant.access))
    if access and access is not before.access:
        hub.journal.did(actor, f"let the plugin {name} {_MAY[access]}")
    for deed, chosen in ("shared {} with the plugin {}", shared), ("withheld {} from the plugin {}", withheld):
        if chosen:
            hub.journal.did(actor, deed.format(listing([candidate.name for candidate in chosen.values()], 50), name))
    if listener := hub.grant_listeners.get(name):
        listener()
    await hub.store.save()
    return await show(hub, name)


def _store(hub: Hub, name: str, grant: Grant) -> None:
    hub.grants[name] = grant
    hub.store.put(KIND, name, grant)


def _asked(hub: Hub, name: str) -> HouseAccess:
    manifest = hub.host.catalog[name].manifest
    return manifest.house_access if manifest else HouseAccess.NONE


def _in_force(hub: Hub, name: str) -> Grant:
    asked = _asked(hub, name)
    grant = hub.grants.get(name) or Grant(asked)
    return replace(grant, access=least(grant.access, asked))


def _plugin_name(hub: Hub, typed: str) -> str:
    asking = [name for name in hub.host.catalog if _asked(hub, name) is not HouseAccess.NONE]
    if fold(typed) not in asking:
        raise Refusal(Cause.UNKNOWN_NAME, f"no plugin {typed[:80]!r} asks for the house{suggestion(typed, asking)}")
    return fold(typed)


def _main_parts(hub: Hub) -> list["ShareablePart"]:
    from hub.control.sharing.parts import candidates

    triggers = doors.triggers(hub)
    return [
        candidate
        for device in hub.layout.devices
        for candidate in candidates(hub, device, triggers)
        if candidate.part.main
    ]


def _by_name(hub: Hub) -> dict[str, list["ShareablePart"]]:
    known: dict[str, list[ShareablePart]] = {}
    for candidate in _main_parts(hub):
        part = candidate.part
        names = {candidate.part.id, candidate.name}
        if part.device_id:
            names |= {hub.layout.names.of(part.device_id), hub.layout.full_name(hub.layout.entities[part.id])}
        for name in names:
            known.setdefault(name, []).append(candidate)
    return known


def _find(known: dict[str, list["ShareablePart"]], names: Sequence[str]) -> dict[str, "ShareablePart"]:
    found: dict[str, ShareablePart] = {}
    for typed in names:
        meant = known.get(typed) or known.get(".".join(path_of(typed)))
        if not meant:
            nearest = suggestion(typed, {candidate.name for several in known.values() for candidate in several})
            raise Refusal(Cause.UNKNOWN_NAME, f"{typed[:80]!r} is no device, scene or house value{nearest}")
        found |= {candidate.part.id: candidate for candidate in meant}
    return found
