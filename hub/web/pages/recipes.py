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
from hub.web.visit import Visit
from hub.words import fold, suggestion

page = Page()


@page.get("/recipes")
async def cookbook(visit: Visit) -> web.Response:
    recipes, templates = await visit.ask("recipes.list"), await visit.ask("templates.list")
    return await visit.render("recipes.html", **recipes, **templates, blank=editing.free_name(visit.hub, "my_goals"))


@page.get("/recipes/{recipe}")
async def recipe_form(visit: Visit) -> web.Response:
    [recipe] = (await visit.ask("recipes.list", recipe=visit["recipe"]))["recipes"]
    return await visit.render("recipe.html", recipe=recipe)


@page.post("/recipes/{recipe}", again=recipe_form)
async def fill(visit: Visit) -> web.Response:
    fields = (key for key in visit.form if key.startswith("slot-"))
    values = {key.removeprefix("slot-"): ",".join(visit.form.getall(key)) for key in fields}
    filled = await visit.ask("recipes.fill", recipe=visit["recipe"], values=values, name=visit["name"])
    return await _propose(visit, filled["name"], filled["text"])


@page.get("/templates/{template:.+}")
async def template_form(visit: Visit) -> web.Response:
    template, hub = await _template(visit), visit.hub
    known = {"area": panel.areas(hub), "device": [hub.layout.names.of(id) for id in panel.find(hub)]}
    return await visit.render(
        "template.html", template=template, fields=schema_form.fields(template["parameters"]), known=known
    )


@page.post("/templates/{template:.+}", again=template_form)
async def fill_template(visit: Visit) -> web.Response:
    template = await _template(visit)
    name, parameters = (
        fold(visit["name"]) or fold(template["id"].partition("/")[0]),
        schema_form.values(template["parameters"], visit.form),
    )
    return await _propose(visit, name, with_table("", name, {"template": template["id"], "with": parameters}))


async def _propose(visit: Visit, name: str, text: str) -> web.Response:
    if name in visit.hub.heart.goals:
        raise Refusal(Cause.CONFLICT, say("there is already a goal {name}; give this one another name", name=name))
    return await previewed(visit, editing.free_name(visit.hub, name), text)


async def _template(visit: Visit) -> Json:
    """Its id has a slash, as in `energy.house/v1`."""
    id = visit["template"]
    known: dict[str, Json] = {each["id"]: each for each in (await visit.ask("templates.list"))["templates"]}
    if id not in known:
        raise Refusal(
            Cause.UNKNOWN_NAME, say("{id!r} is none of the templates{known}", id=id[:80], known=suggestion(id, known))
        )
    return known[id]
