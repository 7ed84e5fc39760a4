"""A new goal by form: from the cookbook, or from a plugin's typed template."""

from aiohttp import web

from hub.control.authoring import editing
from hub.control.hub import Json
from hub.control.panels import panel
from hub.control.settings_file import with_table
from hub.errors import Cause, Refusal
from hub.sentences.language import say
from hub.web import schema_form
from hub.web.page import Page
from hub.web.pages.editor import previewed
from hub.web.request_context import RequestContext
from hub.words import fold, suggestion

page = Page()


@page.get("/recipes")
async def cookbook(ctx: RequestContext) -> web.Response:
    recipes = await ctx.ask("recipes.list")
    templates = await ctx.ask("templates.list")
    return await ctx.render("recipes.html", **recipes, **templates, blank=editing.free_name(ctx.hub, "my_goals"))


@page.get("/recipes/{recipe}")
async def recipe_form(ctx: RequestContext) -> web.Response:
    [recipe] = (await ctx.ask("recipes.list", recipe=ctx["recipe"]))["recipes"]
    return await ctx.render("recipe.html", recipe=recipe)


@page.post("/recipes/{recipe}", again=recipe_form)
async def fill(ctx: RequestContext) -> web.Response:
    fields = (key for key in ctx.form if key.startswith("slot-"))
    values = {key.removeprefix("slot-"): ",".join(ctx.form.getall(key)) for key in fields}
    filled = await ctx.ask("recipes.fill", recipe=ctx["recipe"], values=values, name=ctx["name"])
    return await _propose(ctx, filled["name"], filled["text"])


@page.get("/templates/{template:.+}")
async def template_form(ctx: RequestContext) -> web.Response:
    template = await _template(ctx)
    hub = ctx.hub
    known = {"area": panel.areas(hub), "device": [hub.layout.names.of(id) for id in panel.find(hub)]}
    return await ctx.render(
        "template.html", template=template, fields=schema_form.fields(template["parameters"]), known=known
    )


@page.post("/templates/{template:.+}", again=template_form)
async def fill_template(ctx: RequestContext) -> web.Response:
    template = await _template(ctx)
    name = fold(ctx["name"]) or fold(template["id"].partition("/")[0])
    parameters = schema_form.values(template["parameters"], ctx.form)
    return await _propose(ctx, name, with_table("", name, {"template": template["id"], "with": parameters}))


async def _propose(ctx: RequestContext, name: str, text: str) -> web.Response:
    if name in ctx.hub.heart.goals:
        raise Refusal(Cause.CONFLICT, say("there is already a goal {name}; give this one another name", name=name))
    return await previewed(ctx, editing.free_name(ctx.hub, name), text)


async def _template(ctx: RequestContext) -> Json:
    """Return the template that the request names. Its id has a slash, as in `energy.house/v1`."""
    id = ctx["template"]
    known: dict[str, Json] = {template["id"]: template for template in (await ctx.ask("templates.list"))["templates"]}
    if id not in known:
        raise Refusal(
            Cause.UNKNOWN_NAME, say("{id!r} is none of the templates{known}", id=id[:80], known=suggestion(id, known))
        )
    return known[id]
