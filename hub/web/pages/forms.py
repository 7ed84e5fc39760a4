"""Scenes, remotes, people, house values and when-then goals by form: a list, a form, a preview, and then saving."""

import functools
import json
from dataclasses import dataclass
from pathlib import Path

from aiohttp import web

from hub.control.authoring import tables
from hub.control.authoring.tables import GOAL, FileTable
from hub.control.goals import sentences
from hub.control.household import presses
from hub.control.household.people import URL_PREFIX
from hub.control.hub import Hub, Json
from hub.control.settings_file import changed
from hub.errors import Cause, Refusal
from hub.goals.declarations import mentioned
from hub.goals.files import DECLARED, read_files
from hub.heart.goal_index import ActiveGoal
from hub.sentences.labels import goal_title
from hub.sentences.language import say, template
from hub.toml_file import TomlFile
from hub.web import previews
from hub.web.forms import fields, widgets
from hub.web.forms.person import PersonForm
from hub.web.forms.remote import RemoteForm, RemoteKeyFields
from hub.web.forms.rule import RuleForm
from hub.web.forms.scene import SceneForm
from hub.web.forms.table import TableForm, edits, opened_keys
from hub.web.forms.things import FormSubjects
from hub.web.forms.value import ValueForm
from hub.web.page import Page
from hub.web.paging import sheet_of
from hub.web.request_context import RequestContext, address
from hub.web.site import MenuEntry
from hub.words import fold, slug, titled

PER_SHEET = 50
MAX_USERS = 20
_RESERVED = {("scene", "save"), ("scene", "list"), ("house", "available")}


@dataclass(frozen=True)
class FormKind:
    """One kind of thing that has a form."""

    path: str
    kind: str
    form: type[TableForm]
    template: str
    new: str
    link: MenuEntry | None = None
    """To its list. Goals have theirs elsewhere."""


def _link(path: str, title: str, about: str, icon: str) -> MenuEntry:
    return MenuEntry(title, f"/edit/{path}", "House", about, icon)


SCENES = FormKind(
    "scenes", "scene", SceneForm, "forms/scene.html", template("New scene"),
    _link("scenes", template("Scenes"), template("How a room should be, at one tap"), "spark"),
)  # fmt: skip
REMOTES = FormKind(
    "remotes", GOAL, RemoteForm, "forms/remote.html", template("New remote"),
    _link("remotes", template("Remotes"), template("What each remote and wall button works"), "power"),
)  # fmt: skip
PEOPLE = FormKind(
    "people", "person", PersonForm, "forms/person.html", template("New person"),
    _link("people", template("People"), template("How the hub knows who is at home"), "person"),
)  # fmt: skip
VALUES = FormKind(
    "values", "house", ValueForm, "forms/value.html", template("New value"),
    _link("values", template("Values and schedules"), template("Modes, levels and times that goals follow"), "clock"),
)  # fmt: skip
RULES = FormKind("goals", GOAL, RuleForm, "forms/rule.html", template("New goal"))


def _subject_of(active_goal: ActiveGoal) -> FormKind | None:
    """Return the kind of form for a goal, or None if the goal is edited as text."""
    source = active_goal.activation.source
    if not active_goal.activation.file or source.keys() & {"template", "for_each"}:
        return None
    return REMOTES if "remote" in source else RULES


class FormRequest:
    """One request to a form."""

    def __init__(self, subject: FormKind, ctx: RequestContext) -> None:
        self.subject = subject
        self.ctx = ctx
        self.things = FormSubjects(ctx.hub)
        self.name = ctx.request.match_info.get("id", "")
        self.form = subject.form.posted(ctx.form)
        self.opened = opened_keys(ctx["opened"])
        """The keys that the form gave when it was opened."""
        self.table: FileTable | None = None
        self.remarks: list[str] = []

    async def open(self) -> web.Response:
        active_goal = self.ctx.hub.heart.goals.get(self.name) if self.subject.kind == GOAL else None
        if active_goal and (fitting := _subject_of(active_goal)) is not self.subject:
            to = address("edit", fitting.path, active_goal.id) if fitting else address("goals", active_goal.id, "edit")
            return self.ctx.done(to=to)
        if self.name:
            table = await self._existing()
            try:
                self.form = self._as_written(table)
                self.opened = self.form.keys(self.things)
            except Refusal:
                notice = say("The form cannot show this, so here it is as text.")
                return self.ctx.done(notice, address("files", Path(table.file.name).name), good=False)
        return await self.show()

    async def answer(self) -> web.Response:
        posted = self.ctx.form
        try:
            self.remarks = self.form.tidy(self.things)
            if self.name:
                await self._existing()
            if "listen" in posted:
                await self._listen()
            elif ("preview" in posted or "save" in posted) and not (fields.changes_rows(posted) or self.remarks):
                return await self._preview_or_save()
        except Refusal as refusal:
            self._reject(refusal)
        return await self.show()

    async def remove(self) -> web.Response:
        table = await self._existing()
        try:
            await tables.remove(self.ctx.hub, table, self.ctx.actor)
        except Refusal as refusal:
            self._reject(refusal)
            return await self.open()
        return self.ctx.done(say("{name} is removed.", name=titled(self.name)), address("edit", self.subject.path))

    def _reject(self, refusal: Refusal) -> None:
        labelled = (previews.with_labels(self.ctx.hub, detail, self.name) for detail in refusal.details)
        self.ctx.reject(Refusal(refusal.cause, *labelled))

    async def _existing(self) -> FileTable:
        self.table = await tables.find(self.ctx.hub, self.subject.kind, self.name)
        if self.table.keys is None:
            raise Refusal(Cause.UNKNOWN_NAME, say("{name} is not here any more", name=titled(self.name[:80])))
        return self.table

    async def _new(self) -> FileTable:
        kind = self.subject.kind
        typed = self.form.name or self.form.usual_name()
        name = fold(typed) if kind == GOAL else slug(typed)
        if not name:
            raise Refusal(Cause.INVALID_VALUE, say("give it a name"))
        table = await tables.find(self.ctx.hub, kind, name)
        if table.keys is not None or (kind == GOAL and name in DECLARED) or (kind, name) in _RESERVED:
            raise Refusal(Cause.CONFLICT, say("the name “{name}” is taken; choose another", name=titled(name)))
        return table

    def _as_written(self, table: FileTable) -> TableForm:
        read_files([TomlFile(*name_and_text) for name_and_text in table.alone({}).items()])
        return self.subject.form.of(table.keys or {}, self.things)

    async def _listen(self) -> None:
        form = self.form
        hub = self.ctx.hub
        assert isinstance(form, RemoteForm)
        for_a_key = self.ctx["listen"] == "key"
        press = await presses.next_press(hub, form.place(self.things) if for_a_key else None)
        if press is None:
            self.remarks.append(say("No key was pressed. Try again, closer to the hub, or choose from the list."))
            return
        if press.place != form.place(self.things):
            form.remote = hub.layout.names.of(press.place)
            form.button = ""
        if for_a_key and press.action not in (key.thing for key in form.jobs):
            form.jobs.append(RemoteKeyFields(thing=press.action))
        elif for_a_key:
            self.remarks.append(say("That was “{key}”, which has a job below.", key=titled(press.action)))

    async def _preview_or_save(self) -> web.Response:
        ctx = self.ctx
        things = self.things
        hub = self.ctx.hub
        self.form.keys(things)  # it refuses a field that cannot be read
        self.form.check(things)
        table = self.table or await self._new()
        before = self._as_written(table) if self.table else None
        shown = before.keys(things) if before else {}
        changes = edits(self.form, self.opened if before else {}, table.keys or {}, things)
        preview = await tables.preview(hub, table, changes)
        files = table.alone(changes)
        mark = previews.mark_of(repr([files, table.keys]), preview)
        if "save" in ctx.form and ctx["previewed"] == mark:
            await tables.save(hub, table, changes, ctx.actor)
            to = address("goals", table.name) if self.subject is RULES else address("edit", self.subject.path)
            notice = say("{name} is saved.", name=self._title(table.name))
            return ctx.done(notice, "/" if "welcome" in ctx.query else to)
        if before and any(shown[key] != self.opened.get(key) for key in changes):
            self.remarks.append(say("This was changed elsewhere after you opened it. Saving replaces that change."))
        after = self.subject.form.of(changed(table.keys or {}, changes), things)
        active_goal = hub.heart.goals.get(table.id)
        return await self.show(
            {
                "result": preview,
                "mark": mark,
                "title": self._title(table.name),
                "before": before.lines(things) if before else [],
                "after": after.lines(things),
                "purposes": {active_goal.id: sentences.purpose_of(hub, active_goal)} if active_goal else {},
                "replays": await previews.last_week(ctx, files, preview),
            }
        )

    def _title(self, name: str) -> str:
        return goal_title(name, self.ctx.hub.layout.names) if self.subject.kind == GOAL else titled(name)

    async def show(self, preview: Json | None = None) -> web.Response:
        subject = self.subject
        table = self.table
        hub = self.ctx.hub
        further = {key: value for key, value in (table.keys or {}).items() if key not in self.opened} if table else {}
        return await self.ctx.render(
            subject.template,
            **widgets.CONTEXT,
            subject=subject,
            existing=self.name,
            title=self._title(self.name) if self.name else say(subject.new),
            form=self.form,
            things=self.things,
            opened=json.dumps(self.opened),
            remarks=self.remarks,
            preview=preview,
            labelled=functools.partial(previews.with_labels, hub),
            further=further,
            file=table and table.is_written and Path(table.file.name).name,
            users=_users_of(hub, table.id) if table and subject.kind != GOAL else [],
            urls=self.ctx.secret_shown(),
            has_url=subject is PEOPLE and self.name in hub.people.people and hub.people.stored(self.name).url_hash,
        )


def _users_of(hub: Hub, id: str) -> list[str]:
    return [goal for goal, active_goal in hub.heart.goals.items() if id in mentioned(active_goal.activation.source)][
        :MAX_USERS
    ]


async def _list(subject: FormKind, ctx: RequestContext) -> web.Response:
    hub = ctx.hub
    things = FormSubjects(ctx.hub)
    if subject is REMOTES:
        names = [id for id, active_goal in hub.heart.goals.items() if "remote" in active_goal.activation.source]
    else:
        names = [
            declaration.name for declaration in hub.declarations.active.values() if declaration.kind == subject.kind
        ]
    sheet = sheet_of(ctx, sorted(names), PER_SHEET)
    rows = []
    for name in sheet.items:
        if subject is REMOTES:
            label = goal_title(name, hub.layout.names)
            source = hub.heart.goals[name].activation.source
        else:
            label = titled(name)
            source = hub.declarations.active[f"{subject.kind}.{name}"].source
        lines = subject.form.of(source, things).lines(things)
        rows.append({"path": address("edit", subject.path, name), "label": label, "lines": lines})
    return await ctx.render("forms/list.html", subject=subject, rows=rows, sheet=sheet)


def _page_for(subject: FormKind) -> Page:
    page = Page(subject.link)
    own = f"/edit/{subject.path}"

    async def open_form(ctx: RequestContext) -> web.Response:
        return await FormRequest(subject, ctx).open()

    async def answer(ctx: RequestContext) -> web.Response:
        return await FormRequest(subject, ctx).answer()

    async def remove(ctx: RequestContext) -> web.Response:
        return await FormRequest(subject, ctx).remove()

    async def as_typed(ctx: RequestContext) -> web.Response:
        return await FormRequest(subject, ctx).show()

    if subject.link:
        page.get(own)(functools.partial(_list, subject))
    for path in (f"/new/{subject.path}", f"{own}/{{id}}"):
        page.get(path)(open_form)
        page.post(path, again=as_typed, once=True)(answer)
    if subject.kind != GOAL:
        page.post(f"{own}/{{id}}/remove", again=open_form, once=True)(remove)
    return page


scenes, remotes, people, values, rules = map(_page_for, (SCENES, REMOTES, PEOPLE, VALUES, RULES))


@people.post("/edit/people/{id}/url", once=True)
async def create_url(ctx: RequestContext) -> web.Response:
    made = await ctx.ask("presence_urls.create", name=ctx["id"])
    urls = {word: ctx.origin + made[word][made[word].index(URL_PREFIX) :] for word in ("home", "away")}
    return ctx.show_secret(urls | {"reachable": made["reachable"]}, address("edit", PEOPLE.path, made["name"]))


@people.post("/edit/people/{id}/revoke", once=True)
async def revoke_url(ctx: RequestContext) -> web.Response:
    revoked = await ctx.ask("presence_urls.revoke", name=ctx["id"])
    return ctx.done(say("The links no longer work."), address("edit", PEOPLE.path, revoked["name"]))
