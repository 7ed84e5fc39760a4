"""The pages of plugins' flows. Each flow has `/flows/ID`, and its own `path` too unless the hub has a page there."""

import ipaddress
from collections.abc import Collection, Mapping
from urllib.parse import parse_qsl, urlencode

from aiohttp import web

from engine_sdk.flow_specs import FlowSpec
from hub.control.connections.flows import declared
from hub.control.hub import Json
from hub.errors import Cause, Refusal
from hub.plugins.catalog import Installed
from hub.sentences.language import say
from hub.web.page import Page
from hub.web.site import Link
from hub.web.visit import Visit

ADD_A_DEVICE = "/add-device"
_MAX_UPLOAD_BYTES = 2**20
_NOT_FOR_PLUGINS = ("api", "flows", "healthz", "metrics", "static")


def pages(catalog: Mapping[str, Installed], taken: Collection[str]) -> list[Page]:
    """`taken` are the paths of the hub's own pages."""
    made, used = [], {*taken}
    for _, spec in declared.flows(catalog).values():
        is_free = spec.path and spec.path not in used and spec.path.split("/")[1] not in _NOT_FOR_PLUGINS
        used.add(path := spec.path if is_free else f"/flows/{spec.id}")
        made.append(_FlowPage(spec, path).page)
    return made


def link_to(flow: str, values: Mapping[str, str]) -> str:
    return f"/flows/{flow}?{urlencode(values)}".removesuffix("?")


class _FlowPage:
    def __init__(self, spec: FlowSpec, path: str) -> None:
        self._spec, self._path, self._base = spec, path, f"/flows/{spec.id}"
        listed, role = bool(spec.path), declared.role_of(spec)
        link = Link(spec.title, path, "Settings", spec.description, spec.icon, lambda _: listed, welcome=spec.welcome)
        self.page = page = Page(link)
        for each in dict.fromkeys((path, self._base)):
            page.get(each, role=role)(self._first_step)
            page.post(each, again=self._again, role=role)(self._answer)
        page.get(f"{self._base}/step", role=role)(self._later_step)
        page.get(f"{self._base}/progress", role=role)(self._later_step)
        page.post(f"{self._base}/cancel", role=role)(self._cancel)

    async def _first_step(self, visit: Visit) -> web.StreamResponse:
        given = {name: value for name, value in visit.query.items() if name != "welcome"}
        step = await visit.ask("flows.start", flow=self._spec.id, values=given, address=_hub_address(visit))
        return self._go_to(visit, step) if step["turn"] and step["status"] != "again" else await self._show(visit, step)

    async def _later_step(self, visit: Visit) -> web.StreamResponse:
        try:
            step = await visit.ask("flows.show", run=visit.query.get("run", ""))
        except Refusal as refusal:
            return visit.done(refusal.details[0], self._path, good=False)
        if step["status"] == "again" or (step["status"] == "progress") != visit.request.path.endswith("/progress"):
            return self._go_to(visit, step)
        return await self._show(visit, step)

    async def _answer(self, visit: Visit) -> web.StreamResponse:
        typed = {name: value for name, value in visit.form.items() if not name.startswith("_") and name != "csrf"}
        answers = dict.fromkeys(visit.form.getall("_checkbox", []), "") | typed
        if visit["_file"] and visit.has_file:
            answers[visit["_file"]] = await _text_of_file(visit)
        step = await visit.ask(
            "flows.answer",
            flow=self._spec.id,
            run=visit["_run"],
            turn=visit["_turn"],
            button=visit["_step"] or visit.query.get("_step", ""),
            answers=answers,
            values=_given(visit),
            address=_hub_address(visit),
        )
        stays = str(step["turn"]) == visit["_turn"] and step["run"] == visit["_run"]
        return await self._show(visit, step) if stays else self._go_to(visit, step)

    async def _again(self, visit: Visit) -> web.StreamResponse:
        """The form that was refused, with what was typed."""
        if visit["_turn"] not in ("", "0"):
            try:
                step = await visit.ask("flows.show", run=visit["_run"])
            except Refusal:
                step = None
            if step and step["status"] == "progress":
                return self._go_to(visit, step)
            if step and step["status"] != "again":
                if str(step["turn"]) != visit["_turn"]:
                    visit.form.clear()
                return await self._show(visit, step)
            return visit.done("; ".join(visit.errors), self._start_of(_given(visit)), good=False)
        step = await visit.ask("flows.start", flow=self._spec.id, values=_given(visit), address=_hub_address(visit))
        return await self._show(visit, step)

    async def _cancel(self, visit: Visit) -> web.StreamResponse:
        return self._go_to(visit, await visit.ask("flows.cancel", run=visit["run"]))

    def _start_of(self, given: Mapping[str, str]) -> str:
        return f"{self._path}?{urlencode(given)}".removesuffix("?")

    def _go_to(self, visit: Visit, step: Json) -> web.Response:
        """Progress has a path of its own, since the page's script leaves a page only for another path."""
        if step["status"] == "again":
            return visit.done(step["notice"], self._start_of(step["values"]))
        part, welcome = "progress" if step["status"] == "progress" else "step", "&welcome" * ("welcome" in visit.query)
        return visit.done(to=f"{self._base}/{part}?run={step['run']}{welcome}")

    async def _show(self, visit: Visit, step: Json) -> web.Response:
        return await visit.render(
            "flow.html",
            step=step,
            first=self._path,
            tab="/devices" if self._spec.adds_devices and not self._spec.path else "/more",
            base=self._base,
            given=urlencode(step["values"]),
            above=self._above(visit, step),
            rooms=sorted(map(visit.hub.layout.names.of, visit.hub.layout.residents)),
            link_to=link_to,
            qr=_qr_code,
        )

    def _above(self, visit: Visit, step: Json) -> tuple[str, str]:
        """The page that this one leads back to: its own first step, its plugin's page, or a list that has it."""
        if self._spec.path and (step["turn"] or step["title"] != self._spec.title):
            return self._path, self._spec.title
        if self._spec.path:
            return "/more", say("More")
        if self._spec.adds_devices:
            return ADD_A_DEVICE, say("Add a device")
        flows = declared.flows(visit.hub.host.catalog)
        for plugin, spec in flows.values():
            if plugin == flows[self._spec.id].plugin and spec.path and visit.account.has_role(declared.role_of(spec)):
                return f"/flows/{spec.id}", spec.title
        return "/more", say("More")


def _given(visit: Visit) -> dict[str, str]:
    return dict(parse_qsl(visit["_given"]))


def _hub_address(visit: Visit) -> str:
    """Empty for a browser on the hub's own machine, or one that has left."""
    reached: str = visit.request.get_extra_info("sockname", ("::1",))[0].removeprefix("::ffff:")
    return "" if ipaddress.ip_address(reached).is_loopback else reached


async def _text_of_file(visit: Visit) -> str:
    try:
        return b"".join([piece async for piece in visit.upload(_MAX_UPLOAD_BYTES)]).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Refusal(Cause.INVALID_VALUE, say("that file is not text saved as UTF-8")) from None


def _qr_code(text: str) -> Json | None:
    """Its size, and an SVG path of its dark squares. None for a text that is too long for one."""
    import segno

    try:
        rows = list(segno.make_qr(text).matrix_iter())
    except ValueError:
        return None
    squares = (f"M{x} {y}h1v1h-1z" for y, row in enumerate(rows) for x, dark in enumerate(row) if dark)
    return {"size": len(rows), "path": "".join(squares)}
