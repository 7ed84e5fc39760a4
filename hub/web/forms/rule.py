"""The when-then form, for a goal that is written with conditions."""

from typing import Any, Self

from pydantic import Field

from hub.errors import Cause, Refusal
from hub.goals.recipients import speech_of
from hub.goals.syntax import parse
from hub.sentences.language import say
from hub.web.forms.fields import NameRow, listed, mistake, number, span, typed
from hub.web.forms.table import Keys, TableForm, with_high_risk
from hub.web.forms.then import ActionFields
from hub.web.forms.things import FormSubjects, Menu
from hub.web.forms.when import ConditionFields
from hub.words import fold, titled

RESTORE = "restore"
SET = "set"


class RuleForm(TableForm):
    """The when-then form for a goal."""

    when: ConditionFields = Field(default_factory=ConditionFields)
    start_if: ConditionFields = Field(default_factory=ConditionFields)
    then: ActionFields = Field(default_factory=ActionFields)
    keeps: bool = False
    """It is `maintain`, not `achieve`."""
    afterwards: str = ""
    otherwise: ActionFields = Field(default_factory=ActionFields)
    linger: str = ""
    over: str = ""
    alert: str = ""
    urgent: bool = False
    repeat: str = ""
    to: list[NameRow] = Field(default_factory=list)
    priority: str = ""
    high_risk: bool = False
    also_allowed: list[str] = Field(default_factory=list)

    @classmethod
    def of(cls, keys: Keys, things: FormSubjects) -> Self:
        allowed = [fold(word) for word in listed(keys.get("allow"))]
        otherwise = listed(keys.get("otherwise"))
        restores = any(parse(text).text.strip("'") == RESTORE for text in otherwise)
        return cls(
            when=ConditionFields.of(keys.get("when"), things),
            start_if=ConditionFields.of(keys.get("start_if"), things),
            then=ActionFields.of(listed(keys.get("maintain") or keys.get("achieve")), things),
            keeps="maintain" in keys,
            afterwards=RESTORE if restores else SET if otherwise else "",
            otherwise=ActionFields.of(() if restores else otherwise, things),
            linger=typed(keys.get("linger")),
            over=typed(keys.get("over")),
            alert=typed(keys.get("alert")).replace("\r\n", "\n"),
            urgent=keys.get("urgent", False),
            repeat=typed(keys.get("repeat")),
            to=[NameRow(thing=name) for name in listed(keys.get("to"))],
            priority=typed(keys.get("priority")),
            high_risk="high_risk" in allowed,
            also_allowed=[word for word in allowed if word != "high_risk"],
        )

    def keys(self, things: FormSubjects) -> dict[str, Any]:
        effect = self.then.written(things)
        otherwise = self.otherwise.written(things) if self.afterwards == SET else self.afterwards or None
        return {
            "when": self.when.written(things),
            "start_if": self.start_if.written(things),
            "maintain": effect if self.keeps else None,
            "achieve": None if self.keeps else effect,
            "otherwise": otherwise,
            "linger": span(say("Wait first"), self.linger),
            "over": span(say("Change slowly over"), self.over),
            "alert": self.alert.replace("\r\n", "\n") or None,
            "urgent": self.urgent or None,
            "repeat": span(say("Repeat every"), self.repeat),
            "to": list(dict.fromkeys(recipient.thing for recipient in self.to)) or None,
            "priority": number(say("Priority"), self.priority) if self.priority else None,
            "allow": with_high_risk(self.also_allowed, self.high_risk),
        }

    def tidy(self, things: FormSubjects) -> list[str]:
        self.when.tidy(things)
        self.start_if.tidy(things)
        return [*self.then.tidy(things), *self.otherwise.tidy(things)]

    def check(self, things: FormSubjects) -> None:
        if not (self.then.cards or self.alert):
            raise Refusal(Cause.INVALID_VALUE, say("add something under Then, or a message"))
        if not self.when.rows and (self.afterwards or self.linger or self.start_if.rows or not self.then.cards):
            raise Refusal(Cause.INVALID_VALUE, say("add a condition under When"))
        if not self.then.cards and (self.afterwards == RESTORE or self.over):
            raise Refusal(Cause.INVALID_VALUE, say("add something under Then"))
        if self.afterwards == SET and not self.otherwise.cards:
            raise mistake(say("Afterwards"), say("add what is to be set"))
        if not self.alert and (self.repeat or self.to):
            raise mistake(say("Message"), say("write one, or take out who gets it and how often"))
        self.then.check(things)
        if self.afterwards == SET:
            self.otherwise.check(things)

    def lines(self, things: FormSubjects) -> list[str]:
        typed = {
            say("Message"): self.alert,
            say("Who gets it"): ", ".join(things.label(recipient.thing) for recipient in self.to),
            say("Repeat every"): self.repeat,
            say("Wait first"): self.linger,
            say("Change slowly over"): self.over,
            say("Priority"): self.priority,
        }
        return [f"{label}: {text}" for label, text in typed.items() if text] + [say("It is urgent")] * self.urgent

    @staticmethod
    def recipients(things: FormSubjects) -> Menu:
        layout = things.layout
        registry = things.hub.registry
        speakers = (part for part in layout.entities.values() if speech_of(part, registry))
        menu = {
            say("People"): {name: titled(name) for name in sorted(things.hub.people.people)},
            say("Speakers"): {layout.name(part.id): layout.label(part.id) for part in speakers},
        }
        return {heading: names for heading, names in menu.items() if names}
