"""How well each recipe fits a request, and what its slots would hold."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from hub.control.authoring.understanding import amounts, names
from hub.control.authoring.understanding.cues import Cues, count, cues_by_recipe
from hub.control.authoring.understanding.house import ParsedRequest
from hub.control.authoring.understanding.statements import only_stops
from hub.control.results.authoring import RecipeInfo

MARGIN = 1
"""Recipes that score within this of the best are too close for the words alone to decide."""
MIN_SCORE = 3
"""For a recipe that the words fit only in part, below which neither a model nor the owner is asked about it."""
MAX_SHORT_LIST = 4
MAX_QUESTIONED = 8
Decider = Literal["words", "model", "owner"]
_BEYOND_THE_COOKBOOK = frozenset(["unlock", "colour", "undo"])
_GENERAL = frozenset(
    """least most on off from until above below before after first last
    room not mains light someone control close open automate""".split()  # noqa: SIM905
)
"""Meanings that any request may have, so a recipe that has no use for one loses nothing."""
_TRIGGERS = frozenset(["motion", "ring", "leak", "smoke", "sunrise"])
_CONDITIONS = frozenset(
    [
        "weekday",
        "weekend",
        "some_days",
        "weather",
        "cool",
        "hot",
        "night",
        "evening",
        "sunset",
        "sunrise",
        "morning",
        "notify",
        "nobody_home",
        "away",
    ]
)


@dataclass(frozen=True)
class Match:
    recipe: RecipeInfo
    score: float
    unmet: int
    """How many of the recipe's needs the words do not meet."""
    ruled_out: bool
    is_opposite: bool
    """The words are about this recipe, but forbid it or ask for the reverse."""
    said: Mapping[str, str | float]
    assumed: Mapping[str, str | float]
    open: Mapping[str, Sequence[str]]
    """By slot, what the owner has to choose from."""
    lacking: Sequence[str]
    unknown_place: str | None
    """A word that seems to name the room or device that is still open."""
    unused: Sequence[str]
    """What the owner said that the recipe has no place for."""


def match(request: ParsedRequest, recipe: RecipeInfo, answers: Mapping[str, str]) -> Match:
    cues = cues_by_recipe()[recipe["id"]]
    slots = recipe["slots"]
    meanings = request.meanings
    numbers = amounts.place(request.terms, slots, cues)
    things = names.place(request, slots, cues, answers)
    met = count(cues.needs, meanings)
    used = cues.meanings | things.kinds | set(cues.uses)
    left = [
        term for term in request.telling if term.meanings and not (term.quantity or term.rooms or term.meanings & used)
    ]
    strays = [term for term in left if term.devices]
    aside = sum(not term.meanings & _GENERAL for term in left)
    score: float = 2 * met + 2 * count(cues.signs, meanings) + count(cues.hints, meanings)
    score -= 2 * sum(quantity.kind != "number" for quantity in numbers.unused)
    unmet = len(cues.needs) - met or int(score < 2 * met or any(term.meanings <= _TRIGGERS for term in left))
    # The first need is what the recipe is about. That may hide in a word that is not known, but hardly in the others.
    score -= 2 * (not count(cues.needs[:1], meanings) and all(term.known for term in request.terms))
    score -= aside * (2 if unmet else 0.75)
    said = {**numbers.said, **things.said, **{key: value for key, value in answers.items() if key in slots}}
    usual = {key: slot["example"] for key, slot in slots.items() if key not in things.open}
    assumed = {**usual, **numbers.derived, **things.assumed}
    conditions = [
        term.said for term in request.terms if term.meanings & _CONDITIONS and not term.meanings & cues.meanings
    ]
    values = assumed | said
    rooms = [*_names_in(values, recipe, "area", "areas"), *things.spared]
    rooms += [room for room in request.house.rooms for name in _names_in(values, recipe, "scene") if room in name]
    dropped = request.left_out(rooms, _names_in(values, recipe, "device"))
    bans = [statement for statement in request.statements if statement.forbids]
    forbidden = [ban.said for ban in bans if not count(cues.prevents, ban.meanings)]
    undone = [statement.said for statement in request.statements if count(cues.left_out, statement.meanings)]
    unused = [*(quantity.said for quantity in numbers.unused), *conditions, *dropped, *forbidden, *undone]
    return Match(
        recipe,
        score,
        unmet,
        bool(strays or count(cues.never, meanings) or meanings & _BEYOND_THE_COOKBOOK),
        _is_opposite(request, cues),
        said,
        {key: value for key, value in assumed.items() if key not in said},
        things.open,
        [f"this house lacks {lack}" for lack in recipe["lacks"]] or things.lacking,
        request.unknown_place() if things.open and not answers else None,
        list(dict.fromkeys(unused)),
    )


def _is_opposite(request: ParsedRequest, cues: Cues) -> bool:
    wishes = [statement for statement in request.statements if not statement.forbids]
    bans = [statement for statement in request.statements if statement.forbids]
    if bans and not any(wish.action and wish.meanings & cues.meanings for wish in wishes):
        return not any(count(cues.prevents, ban.meanings) for ban in bans)
    anywhere = {f"any:{meaning}" for meaning in request.meanings}
    if only_stops(request.statements):
        anywhere.add("only:off")
    return any(count(cues.opposite, wish.meanings | anywhere) for wish in wishes)


def _names_in(values: Mapping[str, str | float], recipe: RecipeInfo, *kinds: str) -> list[str]:
    texts = (str(value) for key, value in values.items() if recipe["slots"][key]["kind"] in kinds)
    return [name.strip().partition(".")[0] for text in texts for name in text.split(",")]


def short_list(request: ParsedRequest, recipes: Iterable[RecipeInfo]) -> tuple[Decider, list[Match]]:
    """The recipes that may be meant, the best first, and who is to choose among them."""
    who, fitting = _fitting(request, recipes)
    # If the best fit is the reverse of what is wanted, the next best is not what is wanted either.
    if fitting and fitting[0].is_opposite:
        return "words", []
    return who, [candidate for candidate in fitting if not candidate.is_opposite]


def _fitting(request: ParsedRequest, recipes: Iterable[RecipeInfo]) -> tuple[Decider, list[Match]]:
    if request.is_question:
        return "words", []
    matches = [candidate for recipe in recipes if not (candidate := match(request, recipe, {})).ruled_out]
    matches.sort(key=lambda candidate: (candidate.unmet, -candidate.score))
    if request.is_vague:
        about = [
            candidate for candidate in matches if candidate.said and not candidate.lacking and candidate.score >= 0
        ]
        return "owner", about[:MAX_QUESTIONED]
    close = [candidate for candidate in matches if not candidate.unmet and candidate.score >= matches[0].score - MARGIN]
    # One that this house cannot have gives way to a close one that it can.
    close = [candidate for candidate in close if not candidate.lacking] or close[:1]
    scores = {candidate.recipe["id"]: candidate.score for candidate in close}
    close = [
        candidate
        for candidate in close
        if scores.get(cues_by_recipe()[candidate.recipe["id"]].plainer or "", -1) < candidate.score
    ]
    if close:
        return "words" if len(close) == 1 else "model", close[:MAX_SHORT_LIST]
    is_about_a_house = any(term.meanings - _GENERAL - {"notify"} for term in request.terms if not term.quantity)
    if request.is_command or not (is_about_a_house or request.rooms or request.named):
        return "words", []
    return "model", [
        candidate
        for candidate in matches
        if candidate.score >= MIN_SCORE and candidate.unmet == 1 and not candidate.lacking
    ][:MAX_SHORT_LIST]


def after_model(request: ParsedRequest, offered: Sequence[Match], choice: str) -> tuple[Decider, list[Match]]:
    """Where the model and the words disagree, the owner is asked: a small model is then more often the wrong one."""
    best = offered[0]
    chosen = [candidate for candidate in offered if candidate.recipe["id"] == choice]
    if not chosen:
        return ("model", []) if best.unmet else ("owner", list(offered))
    is_agreed = chosen[0].score >= best.score or not request.is_english
    return ("model", chosen) if is_agreed else ("owner", list(offered))
