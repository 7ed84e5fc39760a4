"""From the owner's words to a goal that has passed every check of `setup`, and is theirs to activate or not."""

import asyncio
import difflib
import functools
import itertools
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import StrictFloat, StrictStr, TypeAdapter, ValidationError

from hub.brains.model.calls import record
from hub.brains.model.endpoint import BadAnswer, Endpoint, Unavailable, message
from hub.brains.model.settings import endpoint_of
from hub.control.authoring import editing, prompts
from hub.control.authoring.recipes import fill, recipes
from hub.control.hub import Hub
from hub.control.results.authoring import DraftedGoal, RecipeInfo, SlotInfo
from hub.errors import Cause, Refusal
from hub.words import duration, listing

MAX_REQUEST = 500
MAX_TOKENS = 1024
MAX_REPAIRS = 2
MAX_AT_ONCE = 4

_T = TypeVar("_T")
_Values = Mapping[str, StrictStr | StrictFloat | None]
_VALUES: TypeAdapter[_Values] = TypeAdapter(_Values)
_under_way = asyncio.Semaphore(MAX_AT_ONCE)


class _Unanswerable(Refusal):
    """The request or the house is at fault. Asked again, a model would only make something up."""


async def draft(hub: Hub, request: str, seconds: float) -> DraftedGoal:
    endpoint, request = endpoint_of(hub.settings, hub.directory), " ".join(request.split())
    if not 0 < len(request) <= MAX_REQUEST:
        raise Refusal(Cause.INVALID_VALUE, f"say what you want, in at most {MAX_REQUEST} characters")
    if _under_way.locked():
        raise Refusal(Cause.CONFLICT, f"the model is already working on {MAX_AT_ONCE} drafts")
    try:
        async with _under_way, asyncio.timeout(seconds):
            return await _Drafting(hub, endpoint, request).run()
    except TimeoutError:
        raise Refusal(Cause.MODEL_FAILED, f"the model had no draft within {duration(seconds)}") from None


class _Drafting:
    def __init__(self, hub: Hub, endpoint: Endpoint, request: str) -> None:
        self._hub, self._endpoint, self._request = hub, endpoint, request
        self._repairs = 0

    async def run(self) -> DraftedGoal:
        # Also those that this house cannot have, or the model would settle for the next best.
        cookbook = {each["id"]: each for each in (await recipes(self._hub))["recipes"]}
        prompt = prompts.which_recipe(self._request, list(cookbook.values()))
        recipe = await self._settle("recipe", prompt, functools.partial(self._recipe, cookbook))
        prompt = prompts.which_values(self._request, recipe)
        return await self._settle("values", prompt, functools.partial(self._goal, recipe))

    async def _settle(self, name: str, prompt: prompts.Prompt, check: Callable[[_Values], Awaitable[_T]]) -> _T:
        """Asks, and gives the hub's objections back to the model, until an answer passes or the repairs are spent."""
        (talk, schema), log = prompt, functools.partial(record, self._hub.journal, "to draft a goal", None)
        while True:
            said = "{}"
            try:
                said = await self._endpoint.complete(talk, name, schema, MAX_TOKENS, log)
                return await check(_parse(said))
            except Refusal as refusal:
                # A clash with another goal is the owner's to settle.
                if isinstance(refusal, Unavailable | _Unanswerable) or refusal.cause is Cause.CONFLICT:
                    raise
                faults = refusal.details[:10]
            if self._repairs == MAX_REPAIRS:
                raise Refusal(
                    Cause.MODEL_FAILED, f"the model gave no valid draft, after {MAX_REPAIRS} repairs", *faults
                )
            self._repairs += 1
            talk += message("assistant", said), message("user", "\n".join(["Correct this, and answer again:", *faults]))

    async def _recipe(self, cookbook: Mapping[str, RecipeInfo], answer: _Values) -> RecipeInfo:
        id = answer.get("recipe")
        if id == prompts.NONE:
            known = listing([each["title"].lower() for each in cookbook.values() if each["possible"]], 20)
            advice = f"this house can have: {known}" if known else "this house has the devices for none"
            raise _Unanswerable(Cause.INVALID_VALUE, f"the model found no recipe for that; {advice}")
        if not isinstance(id, str) or id not in cookbook:
            raise BadAnswer("must give one of the recipes, as recipe")
        if lacks := listing(cookbook[id]["lacks"]):
            cause = f"the model chose {cookbook[id]['title']!r}, but this house lacks {lacks}"
            raise _Unanswerable(Cause.UNKNOWN_NAME, cause)
        return cookbook[id]

    async def _goal(self, recipe: RecipeInfo, answer: _Values) -> DraftedGoal:
        slots, given = recipe["slots"], {name: value for name, value in answer.items() if value is not None}
        for name in given.keys() & slots.keys():
            if prompts.is_made_up(slots[name], given[name], self._request):
                del given[name]
        values = {name: given[name] if name in given else _assumed(recipe, slot) for name, slot in slots.items()}
        filled = await fill(self._hub, recipe["id"], given | values)
        names = itertools.chain([filled["name"]], (f"{filled['name'][:70]}_{n}" for n in itertools.count(2)))
        filled = await fill(self._hub, recipe["id"], values, next(filter(self._is_free, names)))
        file = f"{filled['name']}.toml"
        before, preview = editing.read(self._hub, file), await editing.preview(self._hub, file, filled["text"])
        diff = difflib.unified_diff(before.splitlines(), filled["text"].splitlines(), file, file, lineterm="")
        return {
            "model": self._endpoint.model,
            "repairs": self._repairs,
            "recipe": recipe["id"],
            "title": recipe["title"],
            "values": values,
            "assumed": [name for name in values if name not in given],
            "file": file,
            **filled,
            "mark": editing.mark_of(before),
            "diff": list(diff),
            "preview": preview,
        }

    def _is_free(self, name: str) -> bool:
        """A draft may take the place of an earlier one, but not of a goal that the owner keeps in another file."""
        kept = self._hub.heart.goals.get(name)
        return kept is None or Path(kept.activation.file).stem == name


def _parse(said: str) -> _Values:
    try:
        return _VALUES.validate_json(said)
    except ValidationError as error:
        raise BadAnswer.of(error) from None


def _assumed(recipe: RecipeInfo, slot: SlotInfo) -> Any:
    """For a slot that the request leaves open: the cookbook's value, or the only thing that fits."""
    choices = slot["choices"]
    if choices is None or len(choices) == 1:
        return choices[0] if choices else slot["example"]
    which = f"{slot['kind']} is meant as {slot['label']!r} in {recipe['title']!r}"
    raise _Unanswerable(Cause.UNKNOWN_NAME, f"the model cannot tell which {which}; name one of {listing(choices, 10)}")
