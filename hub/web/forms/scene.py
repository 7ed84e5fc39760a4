"""The form for `[scene.NAME]`."""

from typing import Any, Self

from pydantic import Field

from hub.errors import Cause, Refusal
from hub.sentences.language import say
from hub.web.forms.fields import listed
from hub.web.forms.table import Keys, TableForm, with_high_risk
from hub.web.forms.then import ActionFields
from hub.web.forms.things import FormSubjects


class SceneForm(TableForm):
    then: ActionFields = Field(default_factory=ActionFields)
    high_risk: bool = False

    @classmethod
    def of(cls, keys: Keys, things: FormSubjects) -> Self:
        return cls(then=ActionFields.of(listed(keys.get("set")), things), high_risk=bool(keys.get("allow")))

    def keys(self, things: FormSubjects) -> dict[str, Any]:
        parts = self.then.parts(things)
        return {"set": parts[0] if len(parts) == 1 else parts or None, "allow": with_high_risk([], self.high_risk)}

    def tidy(self, things: FormSubjects) -> list[str]:
        return self.then.tidy(things, as_now=True)

    def check(self, things: FormSubjects) -> None:
        if not self.then.cards:
            raise Refusal(Cause.INVALID_VALUE, say("take a room, or add something that the scene sets"))
        self.then.check(things)

    def lines(self, things: FormSubjects) -> list[str]:
        allows = [say("Whoever sets it may unlock and open by it")] * self.high_risk
        return [*(card.words(things) for card in self.then.cards), *allows]
