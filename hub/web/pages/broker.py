"""Which MQTT broker the hub uses."""

import ipaddress
import socket

from aiohttp import web

from hub.appliance.places import is_appliance
from hub.control import broker
from hub.control.flows.advice import in_the_words_of_the_form, reworded
from hub.errors import Cause, Refusal
from hub.sentences.language import say, template
from hub.web.page import Page
from hub.web.site import Link
from hub.web.visit import Visit

_FIELDS = {
    "password_file": template("the password"),
    "embedded broker": template("built-in broker"),
    "name it with host; otherwise change listen or port": template("name it below; otherwise choose another port"),
}

page = Page(Link("Broker", "/settings/broker", "Settings", "Where MQTT devices talk to the hub", "network"))


@page.get("/settings/broker")
async def show(visit: Visit) -> web.Response:
    reached = visit.request.get_extra_info("sockname")[0].removeprefix("::ffff:")
    here = socket.gethostname() if ipaddress.ip_address(reached).is_loopback else reached
    now = broker.current(visit.hub)
    now["problem"] = now["problem"] and reworded(now["problem"], _FIELDS)
    return await visit.render("broker.html", broker=now, address=here, appliance=is_appliance())


@page.post("/settings/broker/built-in", again=show)
async def built_in(visit: Visit) -> web.Response:
    with in_the_words_of_the_form(_FIELDS):
        if is_appliance():
            await broker.use_appliances(visit.hub, visit.actor)
        else:
            await broker.use_built_in(visit.hub, _port(visit["own_port"]), visit.actor)
    return visit.done("The broker is open. Give your devices its login.", "/settings/broker")


@page.post("/settings/broker/on", again=show)
async def turn_on(visit: Visit) -> web.Response:
    with in_the_words_of_the_form(_FIELDS):
        await broker.turn_on(visit.hub, _port(visit["own_port"]), visit.actor)
    return visit.done(say("MQTT is on."), "/settings/broker")


@page.post("/settings/broker", again=show)
async def other(visit: Visit) -> web.StreamResponse:
    tls = "tls" in visit.form
    port = _port(visit["port"]) or (8883 if tls else 1883)
    given = visit.hub, visit["host"], port, visit["username"], visit.form.get("password", ""), tls
    if "test" in visit.form:
        await broker.try_out(*given)
        return await show(visit)
    with in_the_words_of_the_form(_FIELDS):
        await broker.use_other(*given, actor=visit.actor)
    return visit.done("The hub uses that broker now.", "/devices" if "welcome" in visit.query else "/settings/broker")


def _port(typed: str) -> int | None:
    if typed and not (typed.isdecimal() and len(typed) <= 5 and 0 < int(typed) < 2**16):
        raise Refusal(Cause.INVALID_VALUE, "the port is a number from 1 to 65535")
    return int(typed) if typed else None
