"""What electricity costs through the week. They are settings of the energy plugin."""

import json

from aiohttp import web

from hub.control.authoring.editing import mark_of
from hub.control.connections.plugin_settings import change_plugin
from hub.control.hub import Json
from hub.control.settings_file import changed, read_table
from hub.errors import Cause, Refusal
from hub.sentences.language import say, template
from hub.web.forms import fields, widgets
from hub.web.forms.prices import PricesForm
from hub.web.forms.table import edits, opened_keys
from hub.web.forms.things import FormSubjects
from hub.web.page import Page
from hub.web.request_context import RequestContext
from hub.web.site import MenuEntry

HERE = "/settings/prices"
PLUGIN = "energy"

_ABOUT = template("What a kWh costs through the week")
page = Page(MenuEntry(template("Prices"), HERE, "Settings", _ABOUT, "bolt", lambda hub: PLUGIN in hub.host.catalog))


@page.get(HERE)
async def show(ctx: RequestContext) -> web.Response:
    return await _form(ctx)


async def _form(ctx: RequestContext, preview: Json | None = None) -> web.Response:
    things = FormSubjects(ctx.hub)
    table = read_table(ctx.hub.directory, PLUGIN)
    form = PricesForm.posted(ctx.form) if ctx.form else _as_written(table, things)
    form.tidy(things)
    return await ctx.render(
        "forms/prices.html",
        **widgets.CONTEXT,
        form=form,
        opened=ctx["opened"] or json.dumps({} if ctx.form else form.keys(things)),
        preview=preview,
        price_file=table.get("file"),
    )


@page.post(HERE, again=show, once=True)
async def answer(ctx: RequestContext) -> web.Response:
    if fields.changes_rows(ctx.form) or not ("preview" in ctx.form or "save" in ctx.form):
        return await _form(ctx)
    things = FormSubjects(ctx.hub)
    table = read_table(ctx.hub.directory, PLUGIN)
    form = PricesForm.posted(ctx.form)
    before = _as_written(table, things)
    changes = edits(form, opened_keys(ctx["opened"]), table, things)
    form.check(things)
    lines = {"before": before.lines(things), "after": PricesForm.of(changed(table, changes), things).lines(things)}
    mark = mark_of(repr(lines))
    if "save" not in ctx.form or ctx["previewed"] != mark:
        return await _form(ctx, {"title": say("Prices"), "mark": mark, **lines})
    await change_plugin(ctx.hub, PLUGIN, changes, actor=ctx.actor)
    return ctx.done(say("The prices are saved."), HERE)


def _as_written(table: Json, things: FormSubjects) -> PricesForm:
    try:
        form = PricesForm.of(table, things)
        form.keys(things)
    except (ValueError, LookupError, TypeError, AttributeError, Refusal):
        raise Refusal(Cause.INVALID_FILE, say("the prices under [energy] in engine.toml have a mistake")) from None
    return form
