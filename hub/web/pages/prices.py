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
from hub.web.forms.things import Things
from hub.web.page import Page
from hub.web.site import Link
from hub.web.visit import Visit

HERE, PLUGIN = "/settings/prices", "energy"

_ABOUT = template("What a kWh costs through the week")
page = Page(Link(template("Prices"), HERE, "Settings", _ABOUT, "bolt", lambda hub: PLUGIN in hub.host.catalog))


@page.get(HERE)
async def show(visit: Visit) -> web.Response:
    return await _form(visit)


async def _form(visit: Visit, preview: Json | None = None) -> web.Response:
    things, table = Things(visit.hub), read_table(visit.hub.directory, PLUGIN)
    form = PricesForm.posted(visit.form) if visit.form else _as_written(table, things)
    form.tidy(things)
    return await visit.render(
        "forms/prices.html",
        **widgets.CONTEXT,
        form=form,
        opened=visit["opened"] or json.dumps({} if visit.form else form.keys(things)),
        preview=preview,
        price_file=table.get("file"),
    )


@page.post(HERE, again=show, once=True)
async def answer(visit: Visit) -> web.Response:
    if fields.changes_rows(visit.form) or not ("preview" in visit.form or "save" in visit.form):
        return await _form(visit)
    things, table = Things(visit.hub), read_table(visit.hub.directory, PLUGIN)
    form, before = PricesForm.posted(visit.form), _as_written(table, things)
    changes = edits(form, opened_keys(visit["opened"]), table, things)
    form.check(things)
    lines = {"before": before.lines(things), "after": PricesForm.of(changed(table, changes), things).lines(things)}
    mark = mark_of(repr(lines))
    if "save" not in visit.form or visit["previewed"] != mark:
        return await _form(visit, {"title": say("Prices"), "mark": mark, **lines})
    await change_plugin(visit.hub, PLUGIN, changes, actor=visit.actor)
    return visit.done(say("The prices are saved."), HERE)


def _as_written(table: Json, things: Things) -> PricesForm:
    try:
        form = PricesForm.of(table, things)
        form.keys(things)
    except (ValueError, LookupError, TypeError, AttributeError, Refusal):
        raise Refusal(Cause.INVALID_FILE, say("the prices under [energy] in engine.toml have a mistake")) from None
    return form
