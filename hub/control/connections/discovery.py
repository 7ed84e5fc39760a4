"""What is on the network, what of it the hub has adopted, and the owner's say over both."""

import asyncio
import contextlib
import copy
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

from pydantic import Field

from engine_sdk import Adopter, Adoption, Announcement, Connection, ContractError, SecretNeeded
from hub.actors import OWNER, Actor
from hub.control.connections.announcements import SETTLE_SECONDS, adopters, hints, offer
from hub.control.connections.plugin_lifecycle import reconfigure_plugin
from hub.control.connections.plugin_settings import change_plugin, drop_unused_secrets
from hub.control.hub import Hub
from hub.control.results.connections import ConnectionInfo, ConnectionName, DiscoveryList, FoundThing, PermitInfo
from hub.control.settings_file import SECRETS, read_table, write_secret, write_table
from hub.errors import Cause, Refusal
from hub.plugins.hosted import PluginFault
from hub.words import fold, listing, printable, slug, suggestion
from hub.world.lookup import find_place

ADOPT_SECONDS = 45.0
CONNECT_SECONDS = 5.0
MAX_SECRET = 4096
_LABELS = ("name", "friendly_name", "location_name")


async def discovered(hub: Hub) -> DiscoveryList:
    sightings = hub.sightings
    if sightings.problem is None:
        sightings.wanted.set()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(sightings.settled.wait(), 3 * SETTLE_SECONDS)
    listed = {*adopters(hub), *hints(hub)}  # what only a flow watches for is that flow's to show
    found = [_found(hub, sighting) for sighting in sightings.all() if sighting[0].service_type in listed]
    return {
        "problem": sightings.problem,
        "found": sorted(found, key=lambda device: (device["kind"], device["name"])),
        "adopted": [_adopted(hub, plugin, connection) for plugin, connection in _connections(hub)],
        "kinds": sorted(set(adopters(hub).values())),
    }


def _found(hub: Hub, announcements: Sequence[Announcement]) -> FoundThing:
    first = announcements[0]
    plugin = adopters(hub).get(first.service_type)
    kind, advice = (plugin, None) if plugin else hints(hub)[first.service_type]
    label = next((first.properties[key] for key in _LABELS if first.properties.get(key)), first.name)
    return {
        "name": fold(first.name) or fold(first.address),
        "label": printable(label),
        "kind": kind,
        "plugin": plugin,
        "address": first.address,
        "adopted_as": offer(hub, first),
        "advice": advice,
    }


def _adopted(hub: Hub, plugin: str, connection: Connection) -> ConnectionInfo:
    table = hub.settings.plugins.get(plugin, {})
    gated = connection.lacks is not None
    permit: PermitInfo = {
        "mode": table.get("mode", "observe"),
        "allow": table.get("allow", []),
        "lacks": connection.lacks,
    }
    state = "connected" if connection.connected else "unreachable" if connection.problem else "connecting"
    return {
        "name": connection.name,
        "plugin": plugin,
        "address": connection.address,
        "state": "refused" if connection.wants_secret else "moved" if connection.move else state,
        "moved_to": connection.move.settings["address"] if connection.move else None,
        "problem": connection.problem,
        "wants_secret": connection.wants_secret,
        "permit": permit if gated else None,
    }


def _connections(hub: Hub) -> Iterator[tuple[str, Connection]]:
    for name, hosted in hub.registry.plugins.items():
        if isinstance(hosted.plugin, Adopter):
            with contextlib.suppress(PluginFault, ContractError):
                yield from ((name, connection) for connection in hosted.call(hosted.plugin.connections))


def _connection(hub: Hub, plugin: str, name: str) -> Connection:
    known = {connection.name: connection for owner, connection in _connections(hub) if owner == plugin}
    if name not in known:
        raise Refusal(Cause.UNKNOWN_NAME, f"{plugin[:80]} has adopted no {name[:80]!r}{suggestion(name, known)}")
    return known[name]


async def adopt(
    hub: Hub,
    plugin: str,
    address: str,
    secret: Annotated[str, Field(max_length=MAX_SECRET)] | None = None,
    *,
    actor: Actor = OWNER,
) -> ConnectionInfo:
    """The secret goes to this address and no other. Adopting a thing again gives it a new address or secret."""
    plugin = fold(plugin)
    kinds = adopters(hub)
    if plugin not in kinds.values():
        raise Refusal(
            Cause.UNKNOWN_NAME, f"the hub can adopt {listing(sorted(set(kinds.values())), 20)}, not {plugin!r}"
        )
    announced = (
        announcement
        for found in hub.sightings.all()
        for announcement in found
        if kinds.get(announcement.service_type) == plugin
    )
    bare = address.strip().removeprefix("http://").rstrip("/")
    candidate = next(
        (announcement for announcement in announced if announcement.address == bare), Announcement(address)
    )
    async with hub.sightings.adopting:
        table = read_table(hub.directory, plugin)
        try:
            async with asyncio.timeout(ADOPT_SECONDS):
                adoption = await _adopter(hub, plugin).adopt(table, candidate, secret or None)
        except SecretNeeded as error:
            raise Refusal(Cause.NOT_PERMITTED, str(error)) from None
        except ContractError as error:
            raise Refusal(Cause.INVALID_VALUE, str(error)) from None
        except TimeoutError:
            raise Refusal(Cause.NO_ANSWER, "it did not answer in time") from None
        table = copy.deepcopy(table)
        own = _apply(adoption, table)
        if adoption.secret_key and secret:
            file = _secret_file(plugin, adoption.keys)
            own[adoption.secret_key] = await asyncio.to_thread(write_secret, hub.directory, file, secret)
        await change_plugin(hub, plugin, table | {"enabled": None}, actor=actor)
    hub.journal.did(actor, f"adopted {adoption.name}, at {own.get('address', bare)}")
    await hub.store.save()
    return await _once_connected(hub, plugin, adoption.name)


async def confirm_move(hub: Hub, plugin: str, name: str, address: str, *, actor: Actor = OWNER) -> ConnectionInfo:
    """Let the stored secret go to the new address. The owner names that, since an announcement can change any time."""
    async with hub.sightings.adopting:
        move = _connection(hub, plugin, name).move
        if move is None:
            raise Refusal(Cause.CONFLICT, f"{name} has no move to confirm")
        moved_to = move.settings["address"]
        if address.strip().rstrip("/") not in (moved_to, moved_to.partition("://")[2]):
            raise Refusal(Cause.CONFLICT, f"{name} is announced at {moved_to}, not at {address[:80]!r}")
        table = copy.deepcopy(read_table(hub.directory, plugin))
        _apply(move, table)
        await change_plugin(hub, plugin, table, actor=actor)
    hub.journal.did(actor, f"confirmed that {name} has moved to {moved_to}")
    await hub.store.save()
    return await _once_connected(hub, plugin, name)


def _apply(adoption: Adoption, table: dict[str, Any]) -> dict[str, Any]:
    """Change the plugin's table. Returns the adopted thing's own table within it."""
    own = _within(table, adoption.keys)
    for key, value in adoption.settings.items():
        if value is None:
            own.pop(key, None)
        else:
            own[key] = value
    return own


def _adopter(hub: Hub, plugin: str) -> Adopter:
    hosted = hub.registry.plugins.get(plugin)
    adopter = hosted.plugin if hosted else hub.host.catalog[plugin].load()
    if not isinstance(adopter, Adopter):
        raise ContractError(f"the plugin {plugin} declares service types, but adopts nothing")
    return adopter


def _within(table: dict[str, Any], keys: Sequence[str]) -> dict[str, Any]:
    for key in keys:
        table = table.setdefault(key, {})
    return table


def _secret_file(plugin: str, keys: Sequence[str]) -> str:
    return fold(" ".join((plugin, *keys[-1:])))


async def _once_connected(hub: Hub, plugin: str, name: str) -> ConnectionInfo:
    """Wait briefly for the connection, so that the owner's next page already has its devices."""
    give_up_at = hub.clock.now() + CONNECT_SECONDS
    while True:
        await asyncio.sleep(0.05)
        connection = _connection(hub, plugin, name)
        if connection.connected or connection.problem or hub.clock.now() > give_up_at:
            return _adopted(hub, plugin, connection)


async def forget(hub: Hub, plugin: str, name: str, *, actor: Actor = OWNER) -> ConnectionName:
    """Forget an adopted device. Its parts leave the world; goals that use them stay, and say what they miss."""
    async with hub.sightings.adopting:
        keys = _connection(hub, plugin, name).keys
        old = read_table(hub.directory, plugin)
        table = copy.deepcopy(old)
        if keys:
            _within(table, keys[:-1]).pop(keys[-1], None)
        rest = table if keys and _within(table, keys[:-1]) else None
        await reconfigure_plugin(hub, plugin, rest)
        await asyncio.to_thread(write_table, hub.directory, plugin, rest)
        (hub.directory / SECRETS / _secret_file(plugin, keys)).unlink(missing_ok=True)
        drop_unused_secrets(hub.directory, plugin, old, rest)
    hub.journal.did(actor, f"made the hub forget {name}")
    await hub.store.save()
    return {"name": name, "plugin": plugin}


async def permit(
    hub: Hub, plugin: str, mode: Literal["observe", "act"], allow: Sequence[str], *, actor: Actor = OWNER
) -> ConnectionInfo:
    """Set what the hub may write to behind another hub. Each new name must be a device or an area."""
    async with hub.sightings.adopting:
        if _connection(hub, plugin, plugin).lacks is None:
            raise Refusal(Cause.INVALID_VALUE, f"{plugin} has no mode or allow list")
        had = hub.settings.plugins[plugin].get("allow", ())
        names = [name if name in had else hub.layout.names.of(find_place(hub.layout, slug(name))) for name in allow]
        await change_plugin(hub, plugin, {"mode": mode, "allow": list(dict.fromkeys(names))}, actor=actor)
    return await _once_connected(hub, plugin, plugin)
