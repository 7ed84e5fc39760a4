"""The form for a remote's goal."""

import contextlib
from typing import Any, Self

from pydantic import Field

from hub.errors import Cause, Refusal
from hub.goals.expansion import SCENE
from hub.goals.remotes import gesture_of, sources_of
from hub.goals.syntax import parse
from hub.sentences.language import say, template
from hub.web.forms.fields import Fields, NameRow, listed, mistake, typed
from hub.web.forms.table import Keys, TableForm, with_high_risk
from hub.web.forms.then import ActionFields
from hub.web.forms.things import FormSubjects, Menu
from hub.web.forms.when import ConditionFields
from hub.words import fold, titled
from hub.world.lookup import find_entities
from hub.world.names import RESERVED

SET = "set"
CYCLE = "cycle"
JOBS = {
    SET: template("Set a scene or devices"),
    CYCLE: template("Go to the next scene"),
    "toggle": template("Switch on or off"),
    "on": template("Switch on"),
    "off": template("Switch off"),
    "up": template("Turn up"),
    "down": template("Turn down"),
    "dim": template("Turn down and up in turn"),
    "warmer": template("Warmer white"),
    "cooler": template("Cooler white"),
    "stop": template("Stop"),
    "nothing": template("Nothing"),
}


class RemoteKeyFields(Fields):
    """The fields that say what one key of a remote does."""

    thing: str = ""
    """Its action."""
    job: str = SET
    then: ActionFields = Field(default_factory=ActionFields)
    steps: list[NameRow] = Field(default_factory=list)
    """The conditions that it goes through."""

    @classmethod
    def of(cls, action: str, written: list[str], things: FormSubjects) -> Self:
        if len(written) > 1:
            return cls(thing=fold(action), job=CYCLE, steps=[NameRow(thing=parse(text).text) for text in written])
        if (word := parse(written[0]).text) in JOBS:
            return cls(thing=fold(action), job=word)
        return cls(thing=fold(action), then=ActionFields.of(written, things))

    def written(self, things: FormSubjects) -> object:
        value = {SET: self.then.written(things), CYCLE: [step.thing for step in self.steps]}.get(self.job, self.job)
        if not value:
            raise mistake(titled(self.thing), say("choose what this key sets, or take it out"))
        return value

    def words(self, things: FormSubjects) -> str:
        if self.job == SET:
            return "; ".join(card.words(things) for card in self.then.cards)
        if self.job == CYCLE:
            steps = RemoteForm.steps(things)
            return " → ".join(steps.get(step.thing, step.thing) for step in self.steps)
        return say(JOBS[self.job]).lower()


class RemoteForm(TableForm):
    """The form for a remote's goal."""

    remote: str = ""
    button: str = ""
    controls: list[NameRow] = Field(default_factory=list)
    jobs: list[RemoteKeyFields] = Field(default_factory=list)
    when: ConditionFields = Field(default_factory=ConditionFields)
    high_risk: bool = False
    also_allowed: list[str] = Field(default_factory=list)

    @classmethod
    def of(cls, keys: Keys, things: FormSubjects) -> Self:
        allowed = [fold(word) for word in listed(keys.get("allow"))]
        return cls(
            remote="".join(map(things.current, listed(keys.get("remote")))),
            button=fold(typed(keys.get("button"))),
            controls=[NameRow(thing=things.current(name)) for name in listed(keys.get("controls"))],
            jobs=[RemoteKeyFields.of(action, listed(value), things) for action, value in keys.get("keys", {}).items()],
            when=ConditionFields.of(keys.get("when"), things),
            high_risk="high_risk" in allowed,
            also_allowed=[word for word in allowed if word != "high_risk"],
        )

    def keys(self, things: FormSubjects) -> dict[str, Any]:
        return {
            "remote": self.remote or None,
            "button": self.button or None,
            "controls": list(dict.fromkeys(control.thing for control in self.controls)) or None,
            "keys": {key.thing: key.written(things) for key in self.jobs} or None,
            "when": self.when.written(things),
            "allow": with_high_risk(self.also_allowed, self.high_risk),
        }

    def tidy(self, things: FormSubjects) -> list[str]:
        first: dict[str, RemoteKeyFields] = {}
        self.jobs = [key for key in self.jobs if first.setdefault(key.thing, key) is key]
        self.when.tidy(things)
        return [remark for key in self.jobs for remark in key.then.tidy(things)]

    def check(self, things: FormSubjects) -> None:
        if not self.remote:
            raise Refusal(Cause.INVALID_VALUE, say("choose the remote, or press one of its keys"))
        if not (self.controls or self.jobs):
            raise Refusal(Cause.INVALID_VALUE, say("choose what it controls, or give a key a job"))
        for key in self.jobs:
            if key.job == SET:
                key.then.check(things)
            elif key.job != CYCLE and not self.controls:
                raise mistake(titled(key.thing), say("for that, choose what the remote controls"))

    def lines(self, things: FormSubjects) -> list[str]:
        lines = [say("Controls: {thing}", thing=things.label(control.thing)) for control in self.controls]
        return lines + [say("{key}: {job}", key=titled(key.thing), job=key.words(things)) for key in self.jobs]

    def usual_name(self) -> str:
        return f"{self.remote} {self.button}"

    def place(self, things: FormSubjects) -> str | None:
        """The id of the device or the part."""
        if "." not in self.remote:
            return things.layout.names.find(self.remote)
        with contextlib.suppress(Refusal):
            return find_entities(things.layout, self.remote.split("."))[0].id
        return None

    def actions(self, things: FormSubjects) -> list[str]:
        sources = sources_of(self.place(things) or "", things.layout)
        return [source.prefix + action for source in sources for action in source.actions]

    def free_keys(self, things: FormSubjects) -> Menu:
        taken = {key.thing for key in self.jobs}
        free = {action: titled(action) for action in self.actions(things) if action not in taken}
        return {things.label(self.remote): free} if free else {}

    def buttons(self, things: FormSubjects) -> list[str]:
        named = {gesture_of(action, things.hub.registry).button for action in self.actions(things)}
        return sorted({*named, self.button} - {""})

    def remotes(self, things: FormSubjects) -> Menu:
        """Return the menu of remotes. One that has never been pressed may show nothing but a battery."""
        layout = things.layout
        known = {}
        silent = {}
        for id in sorted(layout.devices, key=layout.names.label):
            name = layout.names.of(id)
            if sources_of(id, layout):
                known[name] = layout.names.label(id)
            elif name not in RESERVED and not layout.main_parts(id):
                silent[name] = layout.names.label(id)
        if self.remote and self.remote not in known | silent:
            known[self.remote] = things.label(self.remote)
        menu = {say("Remotes and buttons"): known, say("Not pressed yet"): silent}
        return {heading: names for heading, names in menu.items() if names}

    @staticmethod
    def steps(things: FormSubjects) -> dict[str, str]:
        scenes = {f"{SCENE}.{name}": titled(name) for name in sorted(things.hub.scenes.scenes)}
        groups = (f"{place}.lights" for place in (*things.rooms(), "house"))
        return scenes | {
            f"{name}.off": say("{things} off", things=things.label(name)) for name in groups if things.is_group(name)
        }
