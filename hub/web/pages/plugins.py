"""The installed plugins, and how they fare."""

from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlencode

from aiohttp import web

from engine_sdk.house import HouseAccess
from hub.control.connections.announcements import adopters
from hub.control.connections.flows.advice import in_the_words_of_the_form
from hub.control.connections.flows.declared import flows
from hub.control.connections.plugin_settings import change_plugin
from hub.control.hub import Hub
from hub.control.settings_file import read_table
from hub.sentences.language import all_of, say, template
from hub.web.flows import link_to
from hub.web.page import Page
from hub.web.request_context import RequestContext
from hub.web.site import MenuEntry

page = Page(MenuEntry("Plugins", "/plugins", "Upkeep", "What is installed and running", "plug"))


class _Step(NamedTuple):
    advice: str
    path: str | None
    """Of the form that sets the plugin up."""


@page.get("/plugins")
async def show(ctx: RequestContext) -> web.Response:
    listed = (await ctx.ask("plugins.list"))["plugins"]
    hub = ctx.hub
    off = [plugin["name"] for plugin in listed if plugin["state"] == "off"]
    fixed = [
        name
        for name, hosted in hub.registry.plugins.items()
        if any(spec.shared for spec in hosted.manifest.capability_families)
    ]
    return await ctx.render(
        "plugins.html",
        plugins=sorted(listed, key=lambda plugin: plugin["state"] == "off"),
        fixed=fixed,
        sharing=[
            name for name, hosted in hub.registry.plugins.items() if hosted.manifest.house_access != HouseAccess.NONE
        ],
        set_ups={plugin: link_to(spec.id, {}) for plugin, spec in reversed(flows(hub.host.catalog).values())},
        first_steps={name: _first_step(hub, name, hub.settings.plugins.get(name, {})) for name in off},
    )


@page.post("/plugins")
async def switch(ctx: RequestContext) -> web.Response:
    name = (await ctx.ask("plugins.inspect", name=ctx["name"]))["name"]
    on = ctx["on"] == "true"
    if on and (first := _first_step(ctx.hub, name, read_table(ctx.hub.directory, name))):
        return ctx.done(first.advice, first.path or "/plugins", good=first.path is not None)
    with in_the_words_of_the_form({}):
        await change_plugin(ctx.hub, name, {"enabled": on}, actor=ctx.actor)
    return ctx.done(
        say("The plugin {name} is on.", name=name) if on else say("The plugin {name} is off.", name=name), "/plugins"
    )


def _first_step(hub: Hub, name: str, table: Mapping[str, object]) -> _Step | None:
    """Return what the owner must do first, if the plugin would do nothing with its present settings."""
    manifest = hub.host.catalog[name].manifest
    missing = [key for key in (manifest.settings_schema.get("required", ()) if manifest else ()) if key not in table]
    is_bare = not table.keys() - {"enabled"}
    flow = next((flow.spec for flow in flows(hub.host.catalog).values() if flow.plugin == name), None)
    if flow and (missing or is_bare) and not (manifest and manifest.autostart):
        return _Step(say("It starts once it is set up."), link_to(flow.id, {}))
    if name in adopters(hub).values() and (missing or is_bare):
        advice = say("It starts once you adopt a device: pick one that was found, or give its address.")
        return _Step(advice, f"/network?{urlencode({'kind': name})}#add")
    if missing:
        needs = template("It needs {settings} first. No page sets that: it goes under [{name}] in the hub's settings.")
        return _Step(say(needs, settings=all_of(missing), name=name), None)
    return None
