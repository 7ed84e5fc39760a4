"""From the owner's words to a goal that has passed every check of `setup`, and is theirs to activate or not.

Code reads the rooms, devices and numbers. If the words leave the recipe open, a model chooses, or else the owner.
"""

import asyncio
import difflib
import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from hub.control.authoring import editing
from hub.control.authoring.recipes import MAX_TEXT, fill, recipes
from hub.control.authoring.understanding import matching
from hub.control.authoring.understanding.house import HouseNames, NamedThing, ParsedRequest
from hub.control.authoring.understanding.matching import Match
from hub.control.hub import Hub
from hub.control.results.authoring import Choice, DraftedGoal, QuestionBack, RecipeInfo
from hub.errors import Cause, Refusal
from hub.words import duration, listing, suggestion
from hub.world.layout import OWN_TARGET
from hub.world.lookup import readings_of

if TYPE_CHECKING:
    from hub.control.authoring.recipe_chooser import RecipeChooser

MAX_REQUEST = 500
MAX_ANSWERS = 20
MAX_AT_ONCE = 4

_under_way = asyncio.Semaphore(MAX_AT_ONCE)


async def draft(hub: Hub, request: str, answers: Mapping[str, str], seconds: float) -> DraftedGoal | QuestionBack:
    chooser = _chooser_of(hub)
    request = " ".join(request.split())
    if not 0 < len(request) <= MAX_REQUEST:
        raise Refusal(Cause.INVALID_VALUE, f"say what you want, in at most {MAX_REQUEST} characters")
    if len(answers) > MAX_ANSWERS:
        raise Refusal(Cause.INVALID_VALUE, f"give at most {MAX_ANSWERS} answers")
    if _under_way.locked():
        raise Refusal(Cause.CONFLICT, f"the hub is already working on {MAX_AT_ONCE} drafts")
    try:
        async with _under_way, asyncio.timeout(seconds):
            read = await asyncio.to_thread(ParsedRequest, request, house_of(hub))
            return await _Drafter(hub, chooser, read, answers).run()
    except TimeoutError:
        cause, who = (Cause.MODEL_FAILED, "the model") if chooser else (Cause.TIMED_OUT, "the hub")
        raise Refusal(cause, f"{who} had no draft within {duration(seconds)}") from None


def _chooser_of(hub: Hub) -> "RecipeChooser | None":
    """Return None if no model is set. Such a hub loads none of the model's code."""
    if not hub.settings.names_a_model:
        return None
    from hub.control.authoring.recipe_chooser import RecipeChooser

    return RecipeChooser(hub)


def house_of(hub: Hub) -> HouseNames:
    layout = hub.layout
    names = hub.layout.names
    rooms = [NamedThing(names.of(id), names.label(id)) for id in layout.residents]
    devices = []
    for id, placed in layout.devices.items():
        if parts := [part for part in layout.parts(id) if part.target_id != OWN_TARGET]:
            readings = {name for part in parts if not part.families for name in readings_of(layout, part)}
            types = {part.entity_type for part in parts if not part.diagnostic} | readings & {"open", "pressed"}
            devices.append(
                NamedThing(names.of(id), names.label(id), placed.area and names.of(placed.area), frozenset(types))
            )
    return HouseNames(
        {room.name: room for room in rooms}, {device.name: device for device in devices}, _connections(hub)
    )


def _connections(hub: Hub) -> dict[str, str]:
    """A plugin goes by its name, and by the title of a flow of its own if that is one word."""
    words: dict[str, str] = {}
    for name, installed in hub.host.catalog.items():
        if installed.manifest and installed.manifest.implements:
            titles = (flow.title.lower() for flow in installed.manifest.flows if flow.title.isalpha())
            words |= dict.fromkeys((name, *titles), name)
    return words


class _Drafter:
    """Turns one request into a draft, a question for the owner, or a refusal."""

    def __init__(
        self, hub: Hub, chooser: "RecipeChooser | None", request: ParsedRequest, answers: Mapping[str, str]
    ) -> None:
        self._hub = hub
        self._chooser = chooser
        self._request = request
        self._answers = {key: value for key, value in answers.items() if key != "recipe"}
        self._recipe = answers.get("recipe")
        self._chosen_by: Literal["words", "model", "answer"] = "answer" if self._recipe else "words"

    async def run(self) -> DraftedGoal | QuestionBack:
        if missing := list(dict.fromkeys(self._request.missing())):
            raise self._no_such(missing)
        # Recipes that this house cannot have take part too, or the next best would be taken for what was meant.
        cookbook = (await recipes(self._hub, self._recipe))["recipes"]
        if self._recipe:
            [recipe] = cookbook
        else:
            who, short_list = await asyncio.to_thread(matching.short_list, self._request, cookbook)
            if who == "model" and short_list and self._chooser:
                self._chosen_by = "model"
                choice = await self._chooser.choose(self._request.text, [match.recipe for match in short_list])
                who, short_list = matching.after_model(self._request, short_list, choice)
            elif who == "model":
                who = "owner"
            if not short_list:
                raise _no_recipe(cookbook)
            if who == "owner":
                return self._which_recipe(short_list)
            recipe = short_list[0].recipe
        return await self._filled(await asyncio.to_thread(matching.match, self._request, recipe, self._answers))

    def _which_recipe(self, short_list: Sequence[Match]) -> QuestionBack:
        text = "Which of these do you mean?"
        if short_list[0].unmet and not self._request.is_vague:
            text = f"No recipe fits all of your words. Do you mean {'one of these' if short_list[1:] else 'this one'}?"
        return self._question("recipe", text, [_as_choice(match.recipe) for match in short_list])

    async def _filled(self, match: Match) -> DraftedGoal | QuestionBack:
        recipe = match.recipe
        slots = match.recipe["slots"]
        if wrong := next((key for key in self._answers if key not in slots), None):
            cause = f"{recipe['title']!r} has no slot {wrong[:MAX_TEXT]!r}{suggestion(wrong, slots)}"
            raise Refusal(Cause.UNKNOWN_NAME, cause)
        if match.lacking:
            raise Refusal(Cause.UNKNOWN_NAME, *(f"for {recipe['title']!r}, {lack}" for lack in match.lacking))
        if match.unknown_place:
            raise self._no_such([match.unknown_place])
        for key in (name for name in slots if name in match.open):
            slot = slots[key]
            self._recipe = recipe["id"]
            choices = [Choice(value=name, label=slot["labels"].get(name, name)) for name in match.open[key]]
            return self._question(key, f"{recipe['title']}: {slot['label']}?", choices, several=slot["kind"] == "areas")
        return await self._goal(match)

    def _question(self, about: str, text: str, choices: list[Choice], *, several: bool = False) -> QuestionBack:
        return {
            "question": {"about": about, "text": text, "choices": choices, "several": several},
            "answers": self._answers | ({"recipe": self._recipe} if self._recipe else {}),
        }

    def _no_such(self, missing: Sequence[str]) -> Refusal:
        rooms = listing(sorted(room.label for room in self._request.house.rooms.values()), 20)
        advice = (
            f"its rooms are {rooms}, and `engine devices list` shows what is in them"
            if rooms
            else "it has no rooms yet"
        )
        return Refusal(Cause.UNKNOWN_NAME, f"this house has nothing called {' or '.join(map(repr, missing))}; {advice}")

    async def _goal(self, match: Match) -> DraftedGoal:
        recipe = match.recipe
        values = {key: {**match.assumed, **match.said}[key] for key in recipe["slots"]}
        filled = await fill(self._hub, recipe["id"], values)
        names = itertools.chain([filled["name"]], (f"{filled['name'][:70]}_{n}" for n in itertools.count(2)))
        filled = await fill(self._hub, recipe["id"], values, next(filter(self._is_free, names)))
        file = f"{filled['name']}.toml"
        before = editing.read(self._hub, file)
        preview = await editing.preview(self._hub, file, filled["text"])
        diff = difflib.unified_diff(before.splitlines(), filled["text"].splitlines(), file, file, lineterm="")
        return {
            "question": None,
            "model": self._chooser.model if self._chooser else None,
            "chosen_by": self._chosen_by,
            "repairs": self._chooser.repairs if self._chooser else 0,
            "recipe": recipe["id"],
            "title": recipe["title"],
            "values": values,
            "assumed": [key for key in values if key not in match.said],
            "unused": list(match.unused),
            "file": file,
            **filled,
            "mark": editing.mark_of(before),
            "diff": list(diff),
            "preview": preview,
        }

    def _is_free(self, name: str) -> bool:
        """A draft may take the place of an earlier one, but not of a goal that the owner keeps in another file."""
        active_goal = self._hub.heart.goals.get(name)
        return active_goal is None or Path(active_goal.activation.file).stem == name


def _as_choice(recipe: RecipeInfo) -> Choice:
    return {"value": recipe["id"], "label": f"{recipe['title']}. {recipe['summary']}"}


def _no_recipe(cookbook: Sequence[RecipeInfo]) -> Refusal:
    known = listing([recipe["title"].lower() for recipe in cookbook if recipe["possible"]], len(cookbook))
    advice = f"this house can have: {known}" if known else "this house has the devices for none"
    return Refusal(Cause.INVALID_VALUE, f"no recipe does that, though a goal that you write may; {advice}")
