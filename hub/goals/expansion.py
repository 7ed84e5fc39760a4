"""Scenes and derived readings are names for conditions. A goal gets the condition in the place of the name."""

import graphlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from engine_sdk import ConditionV1, Operator
from hub.errors import Cause, Refusal
from hub.world.names import HOUSE

SCENE = "scene"
MAX_NESTING = 8
MAX_DEPTH = 80
MAX_TERMS_WRITTEN_OUT = 10_000
_MAY_BE_NO_TRUTH: tuple[Operator, ...] = ("name", "const", "+", "-", "*", "/", "min", "max", "abs", "count", "if")

Conditions = Mapping[str, ConditionV1]


def written_out(node: ConditionV1, conditions: Conditions) -> ConditionV1:
    """Replace declared names with their conditions.

    A condition that took a name's place is wrapped in an `and` of one part, whose `value` is the name.
    """
    if node.op == "name" and (meant := conditions.get(str(node.value))):
        meant = written_out(meant, conditions)
        if meant.op in _MAY_BE_NO_TRUTH and str(node.value).startswith(HOUSE):
            return meant
        return ConditionV1("and", (meant,), node.value, text=node.text)
    return replace(node, args=tuple(written_out(arg, conditions) for arg in node.args)) if node.args else node


def only_watched(written: Iterable[ConditionV1], conditions: Conditions) -> set[str]:
    """The text of each name that these conditions have only through a derived reading, and so do not ask to move."""
    names = [used for node in written for used in _names(node, conditions, derived=False)]
    return {text for text, derived in names if derived} - {text for text, derived in names if not derived}


def _names(node: ConditionV1, conditions: Conditions, derived: bool) -> Iterator[tuple[str, bool]]:
    for name in (descendant for descendant in node.walk() if descendant.op == "name"):
        if meant := conditions.get(str(name.value)):
            yield from _names(meant, conditions, derived or str(name.value).startswith(HOUSE))
        else:
            yield name.text, derived


class ExpansionError(Refusal):
    """Declared conditions that cannot be written out. `names` are those to blame."""

    def __init__(self, names: Iterable[str], detail: str) -> None:
        super().__init__(Cause.INVALID_FILE, detail)
        self.names = list(names)


def measure(conditions: Conditions) -> dict[str, int]:
    """Return how many terms each named condition has when it is written out.

    Raises `ExpansionError` if conditions refer to each other in a circle, or exceed a limit.
    """
    uses = {name: _uses(node, conditions) for name, node in conditions.items()}
    try:
        order = list(graphlib.TopologicalSorter(uses).static_order())
    except graphlib.CycleError as error:
        circle = error.args[1][::-1]
        raise ExpansionError(circle, f"these name each other in a circle: {' -> '.join(circle)}") from None
    sizes: dict[str, int] = {}
    nesting: dict[str, int] = {}
    depths: dict[str, int] = {}
    for name in order:
        sizes[name] = size_of(conditions[name], sizes)
        nesting[name] = 1 + max((nesting[used] for used in uses[name]), default=0)
        depths[name] = _depth(conditions[name], depths)
        if nesting[name] > MAX_NESTING or depths[name] > MAX_DEPTH:
            limit = f"{MAX_NESTING} names or {MAX_DEPTH} operators"
            raise ExpansionError([name], f"{name} nests scenes and derived readings more than {limit} deep")
        if sizes[name] > MAX_TERMS_WRITTEN_OUT:
            raise ExpansionError(
                [name], f"{name} comes to more than {MAX_TERMS_WRITTEN_OUT} names, values and operators"
            )
    return sizes


def size_of(node: ConditionV1, sizes: Mapping[str, int]) -> int:
    return sum(sizes.get(str(descendant.value), 1) if descendant.op == "name" else 1 for descendant in node.walk())


def _depth(node: ConditionV1, depths: Mapping[str, int]) -> int:
    if node.op == "name":
        return 1 + depths.get(str(node.value), 0)
    return 1 + max((_depth(arg, depths) for arg in node.args), default=0)


def _uses(node: ConditionV1, conditions: Conditions) -> list[str]:
    return [
        str(descendant.value)
        for descendant in node.walk()
        if descendant.op == "name" and descendant.value in conditions
    ]
