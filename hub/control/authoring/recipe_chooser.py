"""The one question that drafting puts to a model: which of a few recipes. It holds nothing about the house."""

import functools
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, ValidationError

from hub.brains.model.calls import record
from hub.brains.model.endpoint import BadAnswer, Message, message, object_schema, one_of
from hub.brains.model.settings import endpoint_of
from hub.control.hub import Hub
from hub.control.results.authoring import RecipeInfo
from hub.errors import Cause, Refusal

NONE = "none"
MAX_TOKENS = 48
MAX_REPAIRS = 2


class _ChosenRecipe(BaseModel):
    recipe: str


class RecipeChooser:
    """Asks the hub's model which recipe one request means, and has it repair an answer that is not valid."""

    def __init__(self, hub: Hub) -> None:
        self._endpoint = endpoint_of(hub.settings, hub.directory)
        self._log = functools.partial(record, hub.journal, "to draft a goal", None)
        self.model = self._endpoint.model
        self.repairs = 0

    async def choose(self, request: str, recipes: Sequence[RecipeInfo]) -> str:
        """Return the id of one of the recipes, or `NONE`."""
        offered = [*(recipe["id"] for recipe in recipes), NONE]
        talk, schema = _prompt(request, recipes, offered)
        while True:
            said = "{}"
            try:
                said = await self._endpoint.complete(talk, "recipe", schema, MAX_TOKENS, self._log)
                return _parse(said, offered)
            except BadAnswer as fault:
                if self.repairs == MAX_REPAIRS:
                    why = f"the model gave no valid draft, after {MAX_REPAIRS} repairs"
                    raise Refusal(Cause.MODEL_FAILED, why, str(fault)) from None
                self.repairs += 1
                talk += message("assistant", said), message("user", f"Correct this, and answer again: {fault}")


def _prompt(request: str, recipes: Sequence[RecipeInfo], offered: list[str]) -> tuple[list[Message], dict[str, Any]]:
    lines = [
        "Choose the home automation that does what the user asks for.",
        *(f"{recipe['id']}: {recipe['summary']}" for recipe in recipes),
        f"{NONE}: The user asks for something else.",
        'Answer with JSON: {"recipe": NAME}',
    ]
    schema = object_schema({"recipe": one_of(offered)})
    return [message("system", "\n".join(lines)), message("user", request)], schema


def _parse(said: str, offered: Sequence[str]) -> str:
    try:
        chosen = _ChosenRecipe.model_validate_json(said).recipe
    except ValidationError as error:
        raise BadAnswer.of(error) from None
    if chosen not in offered:
        raise BadAnswer(f"must give one of {', '.join(offered)}, as recipe")
    return chosen
