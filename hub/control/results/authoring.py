"""Results about goals that are being written: previews, replays, recipes and drafts."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from hub.control.results.goals import GoalPermission, StatusInfo


class GoalPreview(StatusInfo, GoalPermission):
    id: str
    change: Literal["new", "changed", "rebound", "unchanged"]
    version: int
    reads: list[str]
    gains: list[str]
    offered: list[str]
    drops: list[str]
    would: list[str]
    title: str
    purpose: str
    sentence: str
    would_do: list[str]
    warnings: list[str]


class DeclarationPreview(TypedDict):
    id: str
    kind: str
    name: str
    change: str
    text: str


class Span(TypedDict):
    since: str
    until: str


class ReplayTurn(TypedDict):
    at: str
    kind: str
    wants: str | None
    would: list[str]
    would_do: list[str]
    more_commands: int
    alert: str | None
    why: str | None


class ReplayNote(TypedDict):
    """A reason to doubt the replay."""

    code: str
    text: str
    reading: str | None
    since: NotRequired[str]
    until: NotRequired[str]
    count: NotRequired[int]


class ReplayedGoal(TypedDict):
    id: str
    played: bool
    guard: str | None
    fired: int | None
    turns: list[ReplayTurn]
    earlier_turns: int
    notes: list[ReplayNote]


class ReplayResult(Span):
    complete: bool
    effects_simulated: bool
    caveat: str
    history_begins: str | None
    gaps: list[Span]
    goals: list[ReplayedGoal]


class SetupResult(TypedDict):
    activated: bool
    goals: list[GoalPreview]
    declarations: list[DeclarationPreview]
    gone: list[str]
    pruned: bool
    warnings: list[str]
    replay: NotRequired[ReplayResult]


class SlotInfo(TypedDict):
    """One field of a recipe's form."""

    kind: str
    label: str
    example: str | float
    needs: list[str]
    moves: bool | None
    types: list[str]
    options: dict[str, list[str]]
    among: str | None
    unit: str | None
    minimum: float | None
    maximum: float | None
    above: str | None
    choices: list[str] | None
    labels: dict[str, str]
    suggestions: list[str]


class RecipeInfo(TypedDict):
    id: str
    group: str
    title: str
    summary: str
    slots: dict[str, SlotInfo]
    text: str
    needs: dict[str, str]
    declares: dict[str, str]
    lacks: list[str]
    possible: bool


class RecipeList(TypedDict):
    recipes: list[RecipeInfo]


class FilledRecipe(TypedDict):
    name: str
    text: str


class Choice(TypedDict):
    value: str
    label: str


class Question(TypedDict):
    about: str
    """`recipe`, or a slot. It is the key of the answer."""
    text: str
    choices: list[Choice]
    """Empty if the answer is to be typed."""
    several: bool
    """Whether the answer may be several choices, with commas between them."""


class QuestionBack(TypedDict):
    question: Question
    answers: dict[str, str]
    """What is settled so far. Ask again with these and the new one."""


class DraftedGoal(FilledRecipe):
    question: None
    model: str | None
    chosen_by: Literal["words", "model", "answer"]
    repairs: int
    recipe: str
    title: str
    values: dict[str, str | float]
    assumed: list[str]
    unused: list[str]
    file: str
    mark: str
    diff: list[str]
    preview: SetupResult


class CanaryResult(TypedDict):
    model: str
    input_sha256: str
    latency_ms: int
    output: str
    kind: str
    rationale: str
    sensible: bool
