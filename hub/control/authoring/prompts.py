"""The two questions that turn words into a goal: which recipe, and what goes in its slots. Neither holds a reading."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from hub.brains.model.endpoint import Message, message, object_schema, one_of, or_null
from hub.control.results.authoring import RecipeInfo, SlotInfo
from hub.words import fold

NONE = "none"
MAX_CHOICES = 40
_FORMS = {  # with no example, which a small model would copy
    "duration": ("^[1-9][0-9]{0,3}[smh]$", "a number followed by s, m or h"),
    "time": ("^([01][0-9]|2[0-3]):[0-5][0-9]$", "HH:MM on the 24-hour clock"),
}
_SPELLED = re.compile(
    r"\b(one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|(twen|thir|for|fif|six|seven|eigh|nine)ty"
    r"|hundred|thousand|half|quarter|an? (hour|minute)|noon|midnight)\b"
)

Prompt = tuple[list[Message], dict[str, Any]]


def which_recipe(request: str, recipes: Sequence[RecipeInfo]) -> Prompt:
    lines = [
        "You match what the owner of a house asks for with one recipe. The recipes are:",
        *(f"{each['id']}: {each['summary']}" for each in recipes),
        f"{NONE}: Anything else.",
        'Answer with JSON: {"recipe": NAME}',
    ]
    schema = object_schema({"recipe": one_of([*(each["id"] for each in recipes), NONE])})
    return [message("system", "\n".join(lines)), message("user", request)], schema


def which_values(request: str, recipe: RecipeInfo) -> Prompt:
    slots = {name: _slot(slot, request) for name, slot in recipe["slots"].items()}
    lines = [
        f"You fill in a form from what the owner of a house asks for. The form is for: {recipe['summary']}",
        *(f"{name}: {about}" for name, (about, _) in slots.items()),
        "Answer with JSON on one line. Give null for whatever the owner does not say.",
    ]
    schema = object_schema({name: or_null(schema) for name, (_, schema) in slots.items()})
    return [message("system", "\n".join(lines)), message("user", request)], schema


def is_made_up(slot: SlotInfo, value: str | float, request: str) -> bool:
    """Whether a quantity has no source in the request. Told to give null for those, a small model gives a number."""
    if slot["kind"] not in ("number", *_FORMS) or _SPELLED.search(request.lower()):
        return False
    said = {
        float(re.sub(r"[.,]", mark, each))  # 1,500 and 1,5 are both written
        for each in re.findall(r"\d+(?:[.,]\d+)?", request)
        for mark in ("", ".")
    }
    if not (digits := re.search(r"\d+(\.\d+)?", str(value))):
        return False  # for the slot's own check to refuse
    number = float(digits[0])
    # 11 pm is 23:00, 6 kW is 6000 W, and 1.5 hours is 90m.
    others = {"time": (number % 12 or 12,), "number": (number / 1000,), "duration": (number / 60, number * 60)}
    return said.isdisjoint((number, *others[slot["kind"]]))


def _slot(slot: SlotInfo, request: str) -> tuple[str, Mapping[str, Any]]:
    if slot["choices"] is not None:
        choices = _likeliest(slot["choices"], request)
        return f"{slot['label']}, one of {', '.join(choices)}", one_of(choices)
    if slot["kind"] == "number":
        return f"{slot['label']}, in {slot['unit'] or 'all'}", {"type": "number"}
    if slot["kind"] not in _FORMS:
        known = ", ".join(_likeliest(slot["suggestions"], request))
        return f"{slot['label']}, such as {known}" if known else slot["label"], {"type": "string"}
    pattern, form = _FORMS[slot["kind"]]
    return f"{slot['label']}, {form}", {"type": "string", "pattern": pattern}


def _likeliest(choices: Sequence[str], request: str) -> list[str]:
    """A large house has more names than a small model can read. Those that share words with the request go first."""
    words = {word for each in request.split() for word in fold(each).split("_")}
    parts = {name: fold(name).split("_") for name in choices}
    return sorted(choices, key=lambda name: -sum(part in words for part in parts[name]) / len(parts[name]))[
        :MAX_CHOICES
    ]
