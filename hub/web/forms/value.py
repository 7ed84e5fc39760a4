"""The form for `[house.NAME]`, with its weekly schedule."""

import contextlib
import json
from typing import Any, Self

from pydantic import Field

from hub.goals.house_values import ValueText, fit, shown
from hub.sentences.language import one_of, plain, say, template, time_of_day
from hub.web.forms import week
from hub.web.forms.fields import NameRow, clock, mistake, number, typed
from hub.web.forms.table import Keys, TableForm
from hub.web.forms.things import FormSubjects, option_label
from hub.web.forms.when import ConditionFields
from hub.words import parse_time_of_day

KINDS = {
    "flag": template("On or off"),
    "choice": template("One of several"),
    "number": template("A number"),
    "time": template("A time of day"),
    "derived": template("Follows from other things"),
}
_BOUNDS = {"min": template("Least"), "max": template("Most"), "step": template("Step")}


class ValueForm(TableForm):
    """The form for a house value and its weekly schedule."""

    kind: str = "flag"
    drawn_for: str = "flag"
    """The kind that the values were typed for."""
    choices: list[NameRow] = Field(default_factory=list)
    min: str = ""
    max: str = ""
    step: str = ""
    unit: str = ""
    default: str = ""
    schedule: list[week.ScheduleRow] = Field(default_factory=list)
    when: ConditionFields = Field(default_factory=ConditionFields)

    @classmethod
    def of(cls, keys: Keys, things: FormSubjects) -> Self:
        keys = json.loads(json.dumps(keys, default=str))  # TOML's own times become text
        text = ValueText.model_validate(keys)

        def field(value: object) -> str:
            return "" if value is None else typed(shown(fit(value, text.spec), text.spec))

        schedule = [week.ScheduleRow.of(entry, "value") for entry in keys.get("schedule", ())]
        for entry in schedule:
            entry.value = field(entry.value)
        return cls(
            kind=text.kind,
            drawn_for=text.kind,
            choices=[NameRow(thing=choice) for choice in text.choices],
            min=typed(keys.get("min")),
            max=typed(keys.get("max")),
            step=typed(keys.get("step")),
            unit=typed(text.unit),
            default=field(text.default),
            schedule=schedule,
            when=ConditionFields.of(keys.get("is"), things),
        )

    @property
    def options(self) -> dict[str, str]:
        if self.kind == "flag":
            return {"false": say("Off"), "true": say("On")}
        return {
            choice.thing: option_label(choice.thing)
            for choice in self.choices
            if choice.thing and self.kind == "choice"
        }

    def keys(self, things: FormSubjects) -> dict[str, Any]:
        keys: dict[str, Any] = dict.fromkeys(("choices", *_BOUNDS, "unit", "default", "schedule", "is"))
        if self.kind in ("number", "derived"):
            keys["unit"] = self.unit or None
        if self.kind == "derived":
            return keys | {"is": self.when.written(things)}
        if self.kind == "choice":
            keys["choices"] = list(self.options)
        if self.kind == "number":
            bounds = {"min": self.min, "max": self.max, "step": self.step}
            keys |= {key: number(say(_BOUNDS[key]), text) for key, text in bounds.items() if text}
        entries = [entry.written("value", self._value(say("Schedule"), entry.value)) for entry in self.schedule]
        # A number or a time is told from a flag only by some value.
        if self.default or (
            self.kind in ("number", "time") and not entries and all(value is None for value in keys.values())
        ):
            keys["default"] = self._value(say("Starts as"), self.default)
        return keys | {"schedule": entries or None}

    def _value(self, label: str, text: str) -> object:
        if self.kind == "number":
            return number(label, text)
        if self.kind == "time":
            return clock(label, text)
        if text not in self.options:
            raise mistake(label, say("“{text}” is not one of the choices", text=text))
        return text == "true" if self.kind == "flag" else text

    def tidy(self, things: FormSubjects) -> list[str]:
        if self.kind != self.drawn_for:
            self.default = ""
            self.drawn_for = self.kind
            for entry in self.schedule:
                entry.value = ""
        if self.kind == "choice" and not self.choices:
            self.choices = [NameRow(), NameRow()]
        week.tidy(self.schedule)
        self.when.tidy(things)
        return []

    def check(self, things: FormSubjects) -> None:
        if self.kind == "choice" and not self.options:
            raise mistake(say("Choices"), say("give at least one"))
        if self.kind == "derived" and not self.when.rows:
            raise mistake(say("It is on while"), say("add a condition"))
        if self.kind == "number" and self.min and self.max and number("", self.min) >= number("", self.max):
            raise mistake(say("Least"), say("it must be less than the most"))
        week.check(self.schedule)

    def label(self, value: str) -> str:
        if self.kind == "time":
            with contextlib.suppress(ValueError):
                return time_of_day(parse_time_of_day(value))
        return f"{value} {self.unit}".strip() if self.kind == "number" else self.options.get(value, value)

    def lines(self, things: FormSubjects) -> list[str]:
        if self.kind == "derived":
            join = say("or") if self.when.join == "or" else say("and")
            return [
                say(
                    "Follows from: {condition}", condition=f" {join} ".join(row.words(things) for row in self.when.rows)
                )
            ]
        lines = [plain(one_of(list(self.options.values()))) if self.kind == "choice" else say(KINDS[self.kind])]
        if self.kind == "number":
            bounds = {"min": self.min, "max": self.max, "step": self.step}
            lines += (f"{say(_BOUNDS[key])} {self.label(text)}" for key, text in bounds.items() if text)
        if self.default:
            lines.append(say("Starts as {value}", value=self.label(self.default)))
        return [*lines, *(entry.words(self.label(entry.value)) for entry in self.schedule)]
