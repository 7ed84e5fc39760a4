"""The pages of plugins' flows. Each flow has `/flows/ID`, and its own `path` too unless the hub has a page there."""

import ipaddress
from collections.abc import Collection, Mapping
from urllib.parse import parse_qsl, urlencode

from aiohttp import web

from engine_sdk.flow_specs import FlowSpec
from hub.control.connections.flows import declared
from hub.control.hub import Json
from hub.errors import Cause, Refusal
from hub.plugins.catalog import InstalledPlugin
from hub.sentences.language import say
from hub.web.page import Page
from hub.web.request_context import RequestContext
from hub.web.site import MenuEntry

ADD_A_DEVICE = "/add-device"
_MAX_UPLOAD_BYTES = 2**20
_NOT_FOR_PLUGINS = ("api", "flows", "healthz", "metrics", "static")


def pages(catalog: Mapping[str, InstalledPlugin], taken: Collection[str]) -> list[Page]:
    """`taken` are the paths of the hub's own pages."""
    made = []
    used = {*taken}
    for _, spec in declared.flows(catalog).values():
        is_free = spec.path and spec.path not in used and spec.path.split("/")[1] not in _NOT_FOR_PLUGINS
        used.add(path := spec.path if is_free else f"/flows/{spec.id}")
        made.append(_FlowPage(spec, path).page)
    return made


def link_to(flow: str, values: Mapping[str, str]) -> str:
    return f"/flows/{flow}?{urlencode(values)}".removesuffix("?")


class _FlowPage:
    """Serves the page of one plugin's flow."""

    def __init__(self, spec: FlowSpec, path: str) -> None:
        self._spec = spec
        self._path = path
        self._base = f"/flows/{spec.id}"
        listed = bool(spec.path)
        role = declared.role_of(spec)
        link = MenuEntry(
            spec.title, path, "Settings", spec.description, spec.icon, lambda _: listed, welcome=spec.welcome
        )
        self.page = page = Page(link)
        for route in dict.fromkeys((path, self._base)):
            page.get(route, role=role)(self._first_step)
            page.post(route, again=self._again, role=role)(self._answer)
        page.get(f"{self._base}/step", role=role)(self._later_step)
        page.get(f"{self._base}/progress", role=role)(self._later_step)
        page.post(f"{self._base}/cancel", role=role)(self._cancel)

    async def _first_step(self, ctx: RequestContext) -> web.StreamResponse:
        given = {name: value for name, value in ctx.query.items() if name != "welcome"}
        step = await ctx.ask("flows.start", flow=self._spec.id, values=given, address=_hub_address(ctx))
        return self._go_to(ctx, step) if step["turn"] and step["status"] != "again" else await self._show(ctx, step)

    async def _later_step(self, ctx: RequestContext) -> web.StreamResponse:
        try:
            step = await ctx.ask("flows.show", run=ctx.query.get("run", ""))
        except Refusal as refusal:
            return ctx.done(refusal.details[0], self._path, good=False)
        if step["status"] == "again" or (step["status"] == "progress") != ctx.request.path.endswith("/progress"):
            return self._go_to(ctx, step)
        return await self._show(ctx, step)

    async def _answer(self, ctx: RequestContext) -> web.StreamResponse:
        typed = {name: value for name, value in ctx.form.items() if not name.startswith("_") and name != "csrf"}
        answers = dict.fromkeys(ctx.form.getall("_checkbox", []), "") | typed
        if ctx["_file"] and ctx.has_file:
            answers[ctx["_file"]] = await _text_of_file(ctx)
        step = await ctx.ask(
            "flows.answer",
            flow=self._spec.id,
            run=ctx["_run"],
            turn=ctx["_turn"],
            button=ctx["_step"] or ctx.query.get("_step", ""),
            answers=answers,
            values=_given(ctx),
            address=_hub_address(ctx),
        )
        stays = str(step["turn"]) == ctx["_turn"] and step["run"] == ctx["_run"]
        return await self._show(ctx, step) if stays else self._go_to(ctx, step)

    async def _again(self, ctx: RequestContext) -> web.StreamResponse:
        """The form that was refused, with what was typed."""
        if ctx["_turn"] not in ("", "0"):
            try:
                step = await ctx.ask("flows.show", run=ctx["_run"])
            except Refusal:
                step = None
            if step and step["status"] == "progress":
                return self._go_to(ctx, step)
            if step and step["status"] != "again":
                if str(step["turn"]) != ctx["_turn"]:
                    ctx.form.clear()
                return await self._show(ctx, step)
            return ctx.done("; ".join(ctx.errors), self._start_of(_given(ctx)), good=False)
        step = await ctx.ask("flows.start", flow=self._spec.id, values=_given(ctx), address=_hub_address(ctx))
        return await self._show(ctx, step)

    async def _cancel(self, ctx: RequestContext) -> web.StreamResponse:
        return self._go_to(ctx, await ctx.ask("flows.cancel", run=ctx["run"]))

    def _start_of(self, given: Mapping[str, str]) -> str:
        return f"{self._path}?{urlencode(given)}".removesuffix("?")

    def _go_to(self, ctx: RequestContext, step: Json) -> web.Response:
        """Progress has a path of its own, since the page's script leaves a page only for another path."""
        if step["status"] == "again":
            return ctx.done(step["notice"], self._start_of(step["values"]))
        part = "progress" if step["status"] == "progress" else "step"
        return ctx.done(to=f"{self._base}/{part}?run={step['run']}")

    async def _show(self, ctx: RequestContext, step: Json) -> web.Response:
        return await ctx.render(
            "flow.html",
            step=step,
            first=self._path,
            tab="/devices" if self._spec.adds_devices and not self._spec.path else "/more",
            base=self._base,
            given=urlencode(step["values"]),
            above=self._above(ctx, step),
            rooms=sorted(map(ctx.hub.layout.names.of, ctx.hub.layout.residents)),
            link_to=link_to,
            qr=_qr_code,
        )

    def _above(self, ctx: RequestContext, step: Json) -> tuple[str, str]:
        """The page that this one leads back to: its own first step, its plugin's page, or a list that has it."""
        if self._spec.path and (step["turn"] or step["title"] != self._spec.title):
            return self._path, self._spec.title
        if self._spec.path:
            return "/more", say("More")
        if self._spec.adds_devices:
            return ADD_A_DEVICE, say("Add a device")
        flows = declared.flows(ctx.hub.host.catalog)
        for plugin, spec in flows.values():
            if plugin == flows[self._spec.id].plugin and spec.path and ctx.account.has_role(declared.role_of(spec)):
                return f"/flows/{spec.id}", spec.title
        return "/more", say("More")


def _given(ctx: RequestContext) -> dict[str, str]:
    return dict(parse_qsl(ctx["_given"]))


def _hub_address(ctx: RequestContext) -> str:
    """Return the address at which the browser reached the hub.

    It is empty for a browser on the hub's own machine, or one that has left.
    """
    reached: str = ctx.request.get_extra_info("sockname", ("::1",))[0].removeprefix("::ffff:")
    return "" if ipaddress.ip_address(reached).is_loopback else reached


async def _text_of_file(ctx: RequestContext) -> str:
    try:
        return b"".join([piece async for piece in ctx.upload(_MAX_UPLOAD_BYTES)]).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Refusal(Cause.INVALID_VALUE, say("that file is not text saved as UTF-8")) from None


def _qr_code(text: str) -> Json | None:
    """Return a QR code's size and an SVG path of its dark squares, or None if the text is too long for one."""
    import segno

    try:
        rows = list(segno.make_qr(text).matrix_iter())
    except ValueError:
        return None
    squares = (f"M{x} {y}h1v1h-1z" for y, row in enumerate(rows) for x, dark in enumerate(row) if dark)
    return {"size": len(rows), "path": "".join(squares)}
