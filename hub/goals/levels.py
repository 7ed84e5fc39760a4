"""The level at which a goal keeps a reading, and the same goal with another level in its place."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from engine_sdk import ConditionV1, DesiredEffectV1, GoalSpecV2
from hub.goals.binding import MIRRORED
from hub.words import spell


@dataclass(frozen=True, slots=True)
class PreferredLevel:
    preference_id: str
    property: str
    effect_id: str
    context: str
    """Empty for any time."""
    value: float
    applies: ConditionV1

    def describe(self) -> str:
        return f"{self.property} {spell(self.value)}{' by ' + self.context if self.context else ''}"


def written_level(effect: DesiredEffectV1, name: str) -> float | None:
    """The middle of the numbers that its condition compares a reading of this name with."""
    compared = (_compared(node, name) for node in effect.condition.walk())
    numbers = [side.value for side in compared if side and isinstance(side.value, int | float)]
    return (min(numbers) + max(numbers)) / 2 if numbers else None


def with_preferred(written: GoalSpecV2, preferred: Iterable[PreferredLevel]) -> GoalSpecV2:
    """Return the goal with learned levels in place of the written ones.

    Only numbers in its effects change. Its guard, its constraint and what it may move stay the same.
    """
    ordered = sorted(
        preferred, key=lambda preference: bool(preference.context)
    )  # a value for a span comes before one for any time

    def adjusted(effect: DesiredEffectV1 | None) -> DesiredEffectV1 | None:
        own = [preference for preference in ordered if effect and preference.effect_id == effect.id]
        if effect is None or not own:
            return effect
        shifts = [
            (preference, preference.value - (written_level(effect, preference.property) or 0)) for preference in own
        ]
        text = f"{effect.condition.text} (preferring {', '.join(preference.describe() for preference in own)})"
        return replace(effect, condition=replace(_shifted(effect.condition, shifts), text=text))

    return replace(written, effect=adjusted(written.effect), otherwise=adjusted(written.otherwise))


def _compared(node: ConditionV1, name: str) -> ConditionV1 | None:
    if node.op in MIRRORED and node.op != "!=":
        for read, number in (node.args, node.args[::-1]):
            if read.op == "read" and read.property == name and number.op == "const":
                return number
    return None


def _shifted(node: ConditionV1, shifts: list[tuple[PreferredLevel, float]]) -> ConditionV1:
    args = [_shifted(arg, shifts) for arg in node.args]
    for preferred, shift in shifts:
        if (number := _compared(node, preferred.property)) and isinstance(number.value, int | float):
            side = node.args.index(number)
            moved = ConditionV1("const", value=round(number.value + shift, 6))
            args[side] = ConditionV1("prefer", (args[side], moved, preferred.applies))
    return replace(node, args=tuple(args))
