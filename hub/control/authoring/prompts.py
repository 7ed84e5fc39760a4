"""The one question that drafting puts to a model: which of a few recipes. It holds nothing about the house."""

from collections.abc import Sequence
from typing import Any

from hub.brains.model.endpoint import Message, message, object_schema, one_of
from hub.control.results.authoring import RecipeInfo

NONE = "none"


def which_recipe(request: str, recipes: Sequence[RecipeInfo]) -> tuple[list[Message], dict[str, Any]]:
    lines = [
        "Choose the home automation that does what the user asks for.",
        *(f"{each['id']}: {each['summary']}" for each in recipes),
        f"{NONE}: The user asks for something else.",
        'Answer with JSON: {"recipe": NAME}',
    ]
    schema = object_schema({"recipe": one_of([*(each["id"] for each in recipes), NONE])})
    return [message("system", "\n".join(lines)), message("user", request)], schema
