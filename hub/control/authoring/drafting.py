"""From the owner's words to a goal that has passed every check of `setup`, and is theirs to activate or not.

Code reads the rooms, devices and numbers. A model only chooses among recipes that the words leave open.
"""

import asyncio
import difflib
import functools
import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from hub.brains.model.calls import record
from hub.brains.model.endpoint import BadAnswer, Endpoint, message
from hub.brains.model.settings import endpoint_of
from hub.control.authoring import editing, prompts
from hub.control.authoring.recipes import MAX_TEXT, fill, recipes
from hub.control.authoring.understanding import matching
from hub.control.authoring.understanding.house import House, Request, Thing
from hub.control.authoring.understanding.matching import Match
from hub.control.hub import Hub
from hub.control.results.authoring import Choice, DraftedGoal, QuestionBack, RecipeInfo
from hub.errors import Cause, Refusal
from hub.words import duration, listing, suggestion
from hub.world.layout import OWN_TARGET
from hub.world.lookup import readings_of

MAX_REQUEST = 500
MAX_ANSWERS = 20
MAX_TOKENS = 48
MAX_REPAIRS = 2
MAX_AT_ONCE = 4

_under_way = asyncio.Semaphore(MAX_AT_ONCE)


class _Answer(BaseModel):
    recipe: str


async def draft(hub: Hub, request: str, answers: Mapping[str, str], seconds: float) -> DraftedGoal | QuestionBack:
    endpoint, request = endpoint_of(hub.settings, hub.directory), " ".join(request.split())
    if not 0 < len(request) <= MAX_REQUEST:
        raise Refusal(Cause.INVALID_VALUE, f"say what you want, in at most {MAX_REQUEST} characters")
    if len(answers) > MAX_ANSWERS:
        raise Refusal(Cause.INVALID_VALUE, f"give at most {MAX_ANSWERS} answers")
    if _under_way.locked():
        raise Refusal(Cause.CONFLICT, f"the hub is already working on {MAX_AT_ONCE} drafts")
    try:
        async with _under_way, asyncio.timeout(seconds):
            read = await asyncio.to_thread(Request, request, house_of(hub))
            return await _Drafting(hub, endpoint, read, answers).run()
    except TimeoutError:
        raise Refusal(Cause.MODEL_FAILED, f"the model had no draft within {duration(seconds)}") from None


def house_of(hub: Hub) -> House:
    layout, names = hub.layout, hub.layout.names
    rooms = [Thing(names.of(id), names.label(id)) for id in layout.residents]
    devices = []
    for id, placed in layout.devices.items():
        if parts := [each for each in layout.parts(id) if each.target_id != OWN_TARGET]:
            readings = {name for part in parts if not part.families for name in readings_of(layout, part)}
            types = {part.entity_type for part in parts if not part.diagnostic} | readings & {"open", "pressed"}
            devices.append(
                Thing(names.of(id), names.label(id), placed.area and names.of(placed.area), frozenset(types))
            )
    return House({each.name: each for each in rooms}, {each.name: each for each in devices}, _connections(hub))


def _connections(hub: Hub) -> dict[str, str]:
    """A plugin goes by its name, and by the title of a flow of its own if that is one word."""
    words: dict[str, str] = {}
    for name, installed in hub.host.catalog.items():
        if installed.manifest and installed.manifest.implements:
            titles = (flow.title.lower() for flow in installed.manifest.flows if flow.title.isalpha())
            words |= dict.fromkeys((name, *titles), name)
    return words


class _Drafting:
    def __init__(self, hub: Hub, endpoint: Endpoint, request: Request, answers: Mapping[str, str]) -> None:
        self._hub, self._endpoint, self._request = hub, endpoint, request
        self._answers = {key: value for key, value in answers.items() if key != "recipe"}
        self._recipe = answers.get("recipe")
        self._chosen_by: Literal["words", "model", "answer"] = "answer" if self._recipe else "words"
        self._repairs = 0

    async def run(self) -> DraftedGoal | QuestionBack:
        if missing := list(dict.fromkeys(self._request.missing())):
            raise self._no_such(missing)
        # Also those that this house cannot have, or the next best would be taken for what was meant.
        cookbook = (await recipes(self._hub, self._recipe))["recipes"]
        if self._recipe:
            [recipe] = cookbook
        else:
            who, short_list = await asyncio.to_thread(matching.short_list, self._request, cookbook)
            if who == "model" and short_list:
                self._chosen_by = "model"
                who, short_list = matching.after_model(self._request, short_list, await self._models_choice(short_list))
            if not short_list:
                raise _no_recipe(cookbook)
            if who == "owner":
                choices = [_as_choice(each.recipe) for each in short_list]
                return self._question("recipe", "Which of these do you mean?", choices)
            recipe = short_list[0].recipe
        return await self._filled(await asyncio.to_thread(matching.match, self._request, recipe, self._answers))

    async def _models_choice(self, short_list: Sequence[Match]) -> str:
        talk, schema = prompts.which_recipe(self._request.text, [each.recipe for each in short_list])
        offered = [*(each.recipe["id"] for each in short_list), prompts.NONE]
        log = functools.partial(record, self._hub.journal, "to draft a goal", None)
        while True:
            said = "{}"
            try:
                said = await self._endpoint.complete(talk, "recipe", schema, MAX_TOKENS, log)
                return _parse(said, offered)
            except BadAnswer as fault:
                if self._repairs == MAX_REPAIRS:
                    why = f"the model gave no valid draft, after {MAX_REPAIRS} repairs"
                    raise Refusal(Cause.MODEL_FAILED, why, str(fault)) from None
                self._repairs += 1
                talk += message("assistant", said), message("user", f"Correct this, and answer again: {fault}")

    async def _filled(self, match: Match) -> DraftedGoal | QuestionBack:
        recipe, slots = match.recipe, match.recipe["slots"]
        if wrong := next((key for key in self._answers if key not in slots), None):
            cause = f"{recipe['title']!r} has no slot {wrong[:MAX_TEXT]!r}{suggestion(wrong, slots)}"
            raise Refusal(Cause.UNKNOWN_NAME, cause)
        if match.lacking:
            raise Refusal(Cause.UNKNOWN_NAME, *(f"for {recipe['title']!r}, {each}" for each in match.lacking))
        if match.unknown_place:
            raise self._no_such([match.unknown_place])
        for key in (each for each in slots if each in match.open):
            slot, self._recipe = slots[key], recipe["id"]
            choices = [Choice(value=name, label=slot["labels"].get(name, name)) for name in match.open[key]]
            return self._question(key, f"{recipe['title']}: {slot['label']}?", choices, several=slot["kind"] == "areas")
        return await self._goal(match)

    def _question(self, about: str, text: str, choices: list[Choice], *, several: bool = False) -> QuestionBack:
        return {
            "question": {"about": about, "text": text, "choices": choices, "several": several},
            "answers": self._answers | ({"recipe": self._recipe} if self._recipe else {}),
        }

    def _no_such(self, missing: Sequence[str]) -> Refusal:
        rooms = listing(sorted(each.label for each in self._request.house.rooms.values()), 20)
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
        before, preview = editing.read(self._hub, file), await editing.preview(self._hub, file, filled["text"])
        diff = difflib.unified_diff(before.splitlines(), filled["text"].splitlines(), file, file, lineterm="")
        return {
            "question": None,
            "model": self._endpoint.model,
            "chosen_by": self._chosen_by,
            "repairs": self._repairs,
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


def _parse(said: str, offered: Sequence[str]) -> str:
    try:
        chosen = _Answer.model_validate_json(said).recipe
    except ValidationError as error:
        raise BadAnswer.of(error) from None
    if chosen not in offered:
        raise BadAnswer(f"must give one of {', '.join(offered)}, as recipe")
    return chosen


def _as_choice(recipe: RecipeInfo) -> Choice:
    return {"value": recipe["id"], "label": f"{recipe['title']}. {recipe['summary']}"}


def _no_recipe(cookbook: Sequence[RecipeInfo]) -> Refusal:
    known = listing([each["title"].lower() for each in cookbook if each["possible"]], len(cookbook))
    advice = f"this house can have: {known}" if known else "this house has the devices for none"
    return Refusal(Cause.INVALID_VALUE, f"no recipe does that, though a goal that you write may; {advice}")
