"""Home, and what its buttons post to."""

from aiohttp import web

from hub.control.connections.flows.offers import offers
from hub.control.hub import Hub, Json
from hub.control.panels.attention import is_reachable
from hub.errors import Cause, Refusal
from hub.sentences.formats import FAHRENHEIT
from hub.sentences.language import CELSIUS, all_of, plain, say
from hub.web.flows import link_to
from hub.web.house.controls import celsius_of
from hub.web.house.overview import home_of
from hub.web.page import Page
from hub.web.request_context import RequestContext
from hub.web.site import MenuEntry

OFFERS_WITHIN = 0.25  # a plugin that takes longer has its offers shown at the next visit

page = Page(MenuEntry("Home", "/", "tabs", icon="home"))


@page.get("/", role="guest")
async def home(ctx: RequestContext) -> web.Response:
    piece = home_of(ctx.asked_number("page") or 1, ctx.account.favourites)
    alerted = any(alert.stands for alert in ctx.hub.heart.alerts.alerts.values())
    offered = await offers(ctx.hub, ctx.account, wait=OFFERS_WITHIN)
    return await ctx.render(
        "home.html", offers=offered, alerted=alerted, link_to=link_to, **await ctx.showing(piece, "home")
    )


@page.post("/alerts/ack", role="member")
async def acknowledge(ctx: RequestContext) -> web.Response:
    raised = [alert["goal"] for alert in (await ctx.ask("alerts.list"))["alerts"]]
    if ctx["goal"] and ctx["goal"] not in raised:  # somebody else was quicker
        return ctx.done(say("It was acknowledged already."))
    await ctx.ask("alerts.ack", **({"names": [ctx["goal"]]} if ctx["goal"] else {"all": True}))
    return ctx.done(say("Acknowledged."))


@page.post("/mode")
async def set_mode(ctx: RequestContext) -> web.Response:
    result = await ctx.ask("mode", name=ctx["mode"])
    told = [say("The mode is {mode}.", mode=result["mode"])]
    if result["protection_off"]:
        told.append(say("Protection that is off: {goals}.", goals=all_of(result["protection_off"])))
    if result["left_running"]:
        told.append(say("Still on: {devices}.", devices=all_of(result["left_running"])))
    return ctx.done(plain(" ".join(told)))


@page.post("/pause")
async def pause(ctx: RequestContext) -> web.Response:
    await ctx.ask("pause")
    return ctx.done(say("Everyday goals are paused. Goals that protect the house go on."))


@page.post("/resume")
async def resume(ctx: RequestContext) -> web.Response:
    await ctx.ask("resume")
    return ctx.done(say("Everyday goals go on."))


@page.post("/flags", role="member")
async def set_flag(ctx: RequestContext) -> web.Response:
    if ctx["add"] or ctx["remove"]:
        result = await ctx.ask("flags.add" if ctx["add"] else "flags.remove", flag=ctx["flag"])
        if result.get("existed"):
            return ctx.done(say("{flag} exists already, and stays as it is.", flag=ctx["flag"]), good=False)
    else:
        if ctx["id"] and ctx["id"] not in (value["name"] for value in (await ctx.ask("values.list"))["values"]):
            raise Refusal(Cause.UNKNOWN_NAME, say("that is no longer here, so nothing was changed"))
        result = await ctx.ask("flags.set", flag=ctx["flag"] or ctx["id"], value=await _value(ctx))
    return ctx.done(f"{result['warning']}?" if "warning" in result else "")


async def _value(ctx: RequestContext) -> str:
    """Return the posted value, converted to °C if the house keeps it so and the person's stepper showed °F."""
    _, typed = ctx.setting()
    if ctx["unit"] == FAHRENHEIT:
        for value in (await ctx.ask("values.list"))["values"]:
            if value["name"] == ctx["id"] and value["unit"] == CELSIUS:
                return celsius_of(typed, value["step"], value["min"], value["max"])
    return typed


@page.post("/scenes", role="guest")
async def set_scene(ctx: RequestContext) -> web.Response:
    scene = await ctx.ask("scenes.set", name=ctx["scene"])
    failed = [result for result in scene["results"] if result["result"] == "failed"]
    refused = [result for result in failed if _is_refused(ctx.hub, result)]
    told = [result["text"] for result in refused[:5]]
    label = ctx.hub.layout.label_of_name
    if stuck := [label(result["device"]) for result in failed if result not in refused]:
        told.append(say("It did not work for {devices}.", devices=all_of(stuck)))
    if unsure := [label(result["device"]) for result in scene["results"] if result["result"] == "unknown"]:
        told.append(say("Not confirmed yet: {devices}.", devices=all_of(unsure)))
    return ctx.done(plain(f"{scene['label']}: {' '.join(told)}") if told else "", good=not failed)


def _is_refused(hub: Hub, failure: Json) -> bool:
    """Return whether a command was refused, which is worth explaining, and did not just go unanswered."""
    device = hub.layout.names.find(failure["device"].partition(".")[0])
    is_away = device is not None and device in hub.layout.devices and not is_reachable(hub, device)
    return failure["cause"] != Cause.NO_ANSWER.name and not is_away
