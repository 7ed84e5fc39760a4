"""What is on the network: adopting it, and saying what the hub may write to behind another hub."""

from urllib.parse import quote

from aiohttp import web

from hub.control.connections.flows.declared import title_of
from hub.control.connections.lookout import adopters
from hub.control.hub import Hub, Json
from hub.control.panels.panel import name_now
from hub.control.system import arming
from hub.errors import Cause, Refusal
from hub.places import is_service
from hub.sentences.language import say
from hub.web.page import Page
from hub.web.site import Link
from hub.web.visit import Visit
from hub.words import slug

page = Page(Link("Network", "/network", "Settings", "Devices and other hubs on your network", "network"))


@page.get("/network")
async def show(visit: Visit) -> web.Response:
    products = {name: title_of(visit.hub.host.catalog, name) for name in adopters(visit.hub).values()}
    return await visit.render("network.html", products=products, **await visit.ask("discovery.list"))


async def ask_for_secret(visit: Visit) -> web.StreamResponse:
    """Only once the thing has said that it wants one. The form names the address to which it will go."""
    if visit.status != web.HTTPForbidden.status_code or not visit["address"]:
        return await show(visit)
    reason = visit.errors
    if not visit["secret"]:  # being asked is no mistake
        visit.errors, visit.status = (), 200
    product = title_of(visit.hub.host.catalog, visit["plugin"])
    return await visit.render("network_secret.html", product=product, reason=() if visit.errors else reason)


@page.post("/network/adopt", again=ask_for_secret)
async def adopt(visit: Visit) -> web.Response:
    secret = visit.form.get("secret") or None
    adopted = await visit.ask("discovery.adopt", plugin=visit["plugin"], address=visit["address"], secret=secret)
    to = f"/network/{quote(adopted['plugin'])}" if adopted["permit"] else "/network"
    return visit.done(say("Adopted {name}.", name=adopted["name"]), to)


@page.post("/network/confirm", again=show)
async def confirm_move(visit: Visit) -> web.Response:
    moved = await visit.ask("discovery.confirm", plugin=visit["plugin"], name=visit["name"], address=visit["address"])
    return visit.done(say("{name} is now at {address}.", name=moved["name"], address=moved["address"]), "/network")


@page.post("/network/forget", again=show)
async def forget(visit: Visit) -> web.Response:
    await visit.ask("discovery.forget", plugin=visit["plugin"], name=visit["name"])
    return visit.done(say("Forgot {name}.", name=visit["name"]), "/network")


@page.get("/network/{plugin}")
async def permission(visit: Visit) -> web.Response:
    plugin, listed = visit["plugin"], (await visit.ask("discovery.list"))["adopted"]
    adopted = next((each for each in listed if each["plugin"] == plugin and each["permit"]), None)
    if adopted is None:
        raise Refusal(Cause.UNKNOWN_NAME, say("nothing of this kind is adopted"))
    areas, names = _movable(visit.hub, plugin), visit.hub.layout.names
    allowed = {name: names.find(slug(name)) for name in adopted["permit"]["allow"]}  # a former name still counts
    offered = {*areas, *(id for ids in areas.values() for id in ids)}
    return await visit.render(
        "network_permit.html",
        adopted=adopted,
        product=title_of(visit.hub.host.catalog, plugin),
        areas=areas,
        allowed=set(allowed.values()),
        others=[name for name, id in allowed.items() if id not in offered],
        arming=arming.armable(visit.hub.host.catalog).get(plugin),
        service=is_service(),
    )


@page.post("/network/{plugin}", again=permission)
async def permit(visit: Visit) -> web.Response:
    mode = "act" if visit["act"] else "observe"
    allow = [*(name_now(visit.hub, id) for id in visit.form.getall("allow", [])), *visit.form.getall("absent", [])]
    await visit.ask("discovery.permit", plugin=visit["plugin"], mode=mode, allow=allow)
    return visit.done(say("Saved."), f"/network/{quote(visit['plugin'])}")


def _movable(hub: Hub, plugin: str) -> Json:
    """By area, the ids of the plugin's devices that take commands."""
    layout, areas = hub.layout, dict[str, list[str]]()
    targets = {target for target, (hosted, _) in hub.registry.providers.items() if hosted.name == plugin}
    for id, placed in layout.devices.items():
        if any(part.target_id in targets and hub.registry.capabilities(part) for part in layout.parts(id)):
            areas.setdefault(placed.area or "", []).append(id)
    return {area: sorted(areas[area], key=layout.names.of) for area in sorted(areas, key=layout.names.of)}
