"""The form for the prices under `[energy]`."""

from typing import Any, Self

from pydantic import Field

from hub.sentences.language import say, template
from hub.web.forms import week
from hub.web.forms.fields import mistake, number, typed
from hub.web.forms.table import Keys, TableForm
from hub.web.forms.things import FormSubjects

_LABELS = {
    "export_price": template("Paid for an exported kWh"),
    "surcharge": template("Surcharge per kWh"),
    "vat": template("VAT in percent"),
}
_LARGEST = 1e6


class PricesForm(TableForm):
    """The form for the electricity prices."""

    schedule: list[week.ScheduleRow] = Field(default_factory=list)
    export_price: str = ""
    surcharge: str = ""
    vat: str = ""

    @classmethod
    def of(cls, keys: Keys, things: FormSubjects) -> Self:
        schedule = [week.ScheduleRow.of(entry, "price") for entry in keys.get("schedule", ())]
        return cls.model_validate({"schedule": schedule, **{key: typed(keys.get(key)) for key in _LABELS}})

    def keys(self, things: FormSubjects) -> dict[str, Any]:
        schedule = [entry.written("price", _amount(say("Price"), entry.value)) for entry in self.schedule]
        given = {key: _amount(say(_LABELS[key]), text) for key, text in self if key in _LABELS and text}
        return {"schedule": schedule or None, **dict.fromkeys(_LABELS), **given}

    def tidy(self, things: FormSubjects) -> list[str]:
        if len(self.schedule) == 1 and not self.schedule[0].drawn:
            self.schedule[0].start = "00:00"
        week.tidy(self.schedule)
        return []

    def check(self, things: FormSubjects) -> None:
        if self.vat and not 0 <= number("", self.vat) <= 100:
            raise mistake(say(_LABELS["vat"]), say("give a number from 0 to 100"))
        week.check(self.schedule)

    def label(self, price: str) -> str:
        return price

    def lines(self, things: FormSubjects) -> list[str]:
        lines = [entry.words(say("{price} per kWh", price=entry.value)) for entry in self.schedule]
        return lines + [f"{say(_LABELS[key])}: {text}" for key, text in self if key in _LABELS and text]


def _amount(label: str, text: str) -> float:
    if abs(value := number(label, text)) > _LARGEST:
        raise mistake(label, say("that is more than a million"))
    return value
