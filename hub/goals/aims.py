"""What a condition asks of each reading, as things stand. This is what brains work from."""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from engine_sdk import Aim, ConditionV1, GoalSpecV2, Operator, ReadingKey, Value, WorldSnapshotV2
from hub.goals.binding import MIRRORED
from hub.goals.evaluation import LEAST_LEVEL, Evaluation

_OPPOSITE: dict[Operator, Operator] = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}


def aims_of(condition: ConditionV1, evaluation: Evaluation, movable: Collection[str]) -> tuple[Aim, ...]:
    """One aim for each reading. A part that no single reading can settle, such as `a + b < 5`, gives none."""
    merged: dict[tuple[str, str], Aim] = {}
    for aim in _AimFinder(evaluation, movable).at(condition, True):
        if other := merged.get(aim.reading):
            lows, highs = (
                [x for x in pair if x is not None] for pair in ((aim.low, other.low), (aim.high, other.high))
            )
            # Where they disagree, the part that holds as things are has some other way to hold.
            yields = other.value is None or (
                aim.value is not None and other.value == evaluation.snapshot.value(*aim.reading)
            )
            value = aim.value if yields else other.value
            aim = Aim(aim.reading, value, max(lows, default=None), min(highs, default=None))
        merged[aim.reading] = aim
    return tuple(merged.values())


def excess(aim: Aim, value: Value) -> float:
    """How far a value is from what the aim asks; 0 if it is there."""
    if aim.value is not None or not isinstance(value, int | float):
        return float(value != aim.value)
    below = 0 if aim.low is None else aim.low - value
    return max(0, below, 0 if aim.high is None else value - aim.high)


def thresholds(goals: Iterable[GoalSpecV2]) -> dict[ReadingKey, frozenset[float]]:
    """Return the fixed numbers that the goals compare each reading with."""
    blind = Evaluation(WorldSnapshotV2("", 0, {}, 0, 0, {}, {}), {})
    found: dict[ReadingKey, frozenset[float]] = {}
    nodes = (node for goal in goals for condition in goal.conditions() for node in condition.walk())
    for node in (node for node in nodes if node.op in _OPPOSITE):
        for read, other in (node.args, node.args[::-1]):
            if read.op == "read" and isinstance(number := blind.value(other), int | float):
                key = read.entity_id, read.property
                found[key] = found.get(key, frozenset()) | {number}
    return found


@dataclass
class _AimFinder:
    """Walks a condition to find what it asks of each reading."""

    evaluation: Evaluation
    movable: Collection[str]

    def at(self, node: ConditionV1, wanted: bool) -> Iterator[Aim]:
        op = node.op
        if op == "read":
            yield Aim((node.entity_id, node.property), wanted)
        elif op in ("not", "held"):
            yield from self.at(node.args[0], wanted if op == "held" else not wanted)
        elif op in ("and", "or", "every"):
            parts = self.evaluation.reachable(node) if op == "every" else list(node.args)
            for part in parts if wanted == (op != "or") else self._one_of(parts, wanted):
                yield from self.at(part, wanted)
        elif op == "while_on":
            if self.evaluation.truth(node.args[1]):
                yield from self.at(node.args[0], wanted)
        elif op == "if":
            if branch := self.evaluation.branch(node):
                yield from self.at(branch, wanted)
        elif op == "in":
            tests = tuple(ConditionV1("==", (node.args[0], item)) for item in node.args[1].args)
            yield from self.at(ConditionV1("or", tests), wanted)
        elif op in _OPPOSITE:
            yield from self._compare(op if wanted else _OPPOSITE[op], *node.args)

    def _one_of(self, parts: list[ConditionV1], wanted: bool) -> list[ConditionV1]:
        """Choose one of several alternatives.

        One that is already as wanted comes first, then the movable one with the fewest obstacles.
        """
        settled = [part for part in parts if self.evaluation.truth(part) is wanted]
        movable = sorted(filter(self._can_move, parts), key=self._obstacles if wanted else lambda _: 0)
        return (settled or movable or parts)[:1]

    def _can_move(self, node: ConditionV1) -> bool:
        return any(entity_id in self.movable for entity_id, _ in node.reads())

    def _obstacles(self, node: ConditionV1) -> int:
        """How many of its parts are false and beyond the goal's reach, as the time of day is."""
        if node.op == "and":
            return sum(map(self._obstacles, node.args))
        return int(self.evaluation.truth(node) is False and not self._can_move(node))

    def _compare(self, op: Operator, left: ConditionV1, right: ConditionV1) -> Iterator[Aim]:
        if self._rank(right) > self._rank(left):
            op, left, right = MIRRORED[op], right, left
        bound = self.evaluation.value(right)
        if bound is None:
            return
        if isinstance(bound, bool):
            yield from self.at(left, bound == (op == "=="))
        elif left.op == "level" and isinstance(bound, int | float):
            yield from self._level(op, left, bound)
        elif left.op != "read":
            return
        elif op == "==":
            yield Aim((left.entity_id, left.property), bound)
        elif op == "!=":
            yield from self._other_than(left, bound)
        elif isinstance(bound, int | float):
            edge = bound if "=" in op else math.nextafter(bound, math.inf if op == ">" else -math.inf)
            yield Aim((left.entity_id, left.property), None, *((edge, None) if ">" in op else (None, edge)))

    def _level(self, op: Operator, level: ConditionV1, bound: float) -> Iterator[Aim]:
        """Yield the aims for a comparison of a level.

        A level of 0 is reached by switching off, and any other by switching on.
        """
        (read, runs) = level.args
        number = ConditionV1("const", value=bound)
        off_will_do = self.evaluation.value(ConditionV1(op, (ConditionV1("const", value=0), number)))
        only_off_will = bound < LEAST_LEVEL and op in ("==", "<", "<=")
        if only_off_will or (off_will_do and not self.evaluation.truth(runs)):
            yield from self.at(runs, False)
        else:
            yield from self.at(runs, True)
            yield from self._compare(op, read, number)

    def _rank(self, side: ConditionV1) -> int:
        """Which side of a comparison is the one to move."""
        read = side.args[0] if side.op in ("not", "level") else side
        return 0 if read.op != "read" else 2 if read.entity_id in self.movable else 1

    def _other_than(self, read: ConditionV1, unwanted: Value) -> Iterator[Aim]:
        spec = self.evaluation.snapshot.spec(read.entity_id, read.property)
        choices = (self.evaluation.value(read), *(spec.options if spec else ()))
        for choice in (choice for choice in choices if choice is not None and choice != unwanted):
            yield Aim((read.entity_id, read.property), choice)
            return
