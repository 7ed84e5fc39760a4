"""Conditions in three-valued logic: true, false, and None for unknown.

A snapshot and the timers from the last evaluation go in. Out come the value, the new timers, and the next
instant at which the value can change with no reading changing. Nothing is cut short: a timer must see its
condition even while the other half of an `and` is false.
"""

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from engine_sdk import AVAILABLE, ConditionV1, Operator, ReadingKey, Value, WorldSnapshotV2
from hub.goals import spans
from hub.words import DAY

Truth = bool | None

MAX_COUNTED = 1000
LEAST_LEVEL = 1  # of brightness or speed; below it is off
_REPEATED_HOUR = 3600
_START_MOVES_BY = 1800  # the most that sunrise or sunset moves from one day to the next
_FUNCTIONS: dict[Operator, Callable[..., Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": lambda a, b: a / b if b else None,
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "min": min, "max": max, "abs": abs, "not": operator.not_,
}  # fmt: skip


@dataclass(frozen=True, slots=True)
class ConditionTimer:
    was: bool
    """The last known value of its condition. An unknown spell does not interrupt it."""
    since: float | None = None
    value: Value = None
    """What `was` has frozen, or `changed` has last seen."""
    times: tuple[float, ...] = ()
    """When what `count` counts turned true."""


def timer_key(node: ConditionV1) -> str:
    """Return the key of a node's timer. Members of a group share their text, so some keys add the entity's id."""
    return " ".join((node.text, *(id for id, _ in node.reads()))) if node.op in ("was", "changed") else node.text


def lit_key(entity_id: str) -> str:
    """The key of the timer that says since when the lamp of a `while_on` has been on."""
    return f"on {entity_id}"


def all_of(truths: Iterable[Value]) -> Truth:
    seen = set(truths)
    return False if False in seen else None if None in seen else True


def any_of(truths: Iterable[Value]) -> Truth:
    seen = set(truths)
    return True if True in seen else None if None in seen else False


class Evaluation:
    """Evaluates conditions against one snapshot, and notes when their result will change by itself."""

    def __init__(
        self,
        snapshot: WorldSnapshotV2,
        timers: Mapping[str, ConditionTimer],
        supposing: Mapping[ReadingKey, Value] | None = None,
    ) -> None:
        self.snapshot = snapshot
        self._before = timers
        self._supposing = supposing
        self.timers = dict(timers)
        self.changes_at = math.inf
        self.pulsed = False
        """A `changed` was true, which it is for this one evaluation."""
        self._judged: dict[int, tuple[ConditionV1, Truth]] = {}
        """By identity, as a step asks of one condition many times. The condition is kept so that its id is."""

    def truth(self, condition: ConditionV1 | None, absent: bool = True) -> Truth:
        if condition is None:
            return absent
        if (judged := self._judged.get(id(condition))) is None:
            value = self.value(condition)
            judged = self._judged[id(condition)] = condition, None if value is None else bool(value)
        return judged[1]

    def value(self, node: ConditionV1) -> Value:
        op = node.op
        if op == "read":
            if self._supposing and (node.entity_id, node.property) in self._supposing:
                return self._supposing[node.entity_id, node.property]
            return self.snapshot.value(node.entity_id, node.property)
        if op == "const":
            return node.value
        if function := _FUNCTIONS.get(op):
            args = list(map(self.value, node.args))
            result = None if None in args else function(*args)
            return None if isinstance(result, float) and not math.isfinite(result) else result
        return _FORMS[op](self, node)

    def reachable(self, every: ConditionV1) -> list[ConditionV1]:
        """A group's condition for each member that can be reached."""
        return [member.args[0] for member in every.args if self.snapshot.value(member.entity_id, AVAILABLE)]

    def branch(self, choice: ConditionV1) -> ConditionV1 | None:
        """The side of an `if` that is in force, if that is known."""
        test = self.truth(choice.args[2])
        return None if test is None else choice.args[0 if test else 1]

    def unknown_reads(self, node: ConditionV1) -> Iterator[ReadingKey]:
        if node.op == "read" and self.value(node) is None:
            yield node.entity_id, node.property
        if node.op in ("unknown", "changed", "count") or (node.op == "was" and self.value(node) is not None):
            return
        if node.op == "if":
            yield from self.unknown_reads(self.branch(node) or node.args[2])
            return
        for arg in self.reachable(node) if node.op == "every" else node.args:
            yield from self.unknown_reads(arg)

    def ends_by(self, node: ConditionV1) -> float:
        """The instant by which a true condition will be false unless something new happens."""
        if node.op == "between":
            position = self._position(node)
            return self.snapshot.now + position[1] - position[0] if position else math.inf
        if node.op == "after":
            timer = self.timers.get(node.text)
            return timer.since + _seconds(node) if timer and timer.since is not None else math.inf
        if node.op == "and":
            return min(self.ends_by(arg) for arg in node.args)
        if node.op == "or":
            return max((self.ends_by(arg) for arg in node.args if self.value(arg)), default=math.inf)
        return math.inf

    def _every(self, node: ConditionV1) -> Truth:
        members = self.reachable(node)
        return all_of(map(self.value, members)) if members else None

    def _if(self, node: ConditionV1) -> Value:
        first, second, test = map(self.value, node.args)
        return None if test is None else first if test else second

    def _level(self, node: ConditionV1) -> Value:
        level, runs = map(self.value, node.args)
        return None if runs is None else level if runs else 0

    def _while_on(self, node: ConditionV1) -> Truth:
        lit = self.truth(node.args[1])
        key = lit_key(node.entity_id)
        if lit is not None and (key not in self.timers or self.timers[key].was != lit):
            self.timers[key] = ConditionTimer(lit, self.snapshot.now if lit else None)
        return any_of([None if lit is None else not lit, self.value(node.args[0])])

    def _equal(self, left: ConditionV1, right: ConditionV1) -> Truth:
        one = self.value(left)
        other = self.value(right)
        if one is None or other is None:
            return None
        if isinstance(one, str) and isinstance(other, str):
            return one.casefold() == other.casefold()
        if "level" in (left.op, right.op) and 0 in (one, other):  # no tolerance makes a dim lamp an unlit one
            return max(float(one), float(other)) < LEAST_LEVEL
        spec = self.snapshot.spec(left.entity_id, left.property) or self.snapshot.spec(right.entity_id, right.property)
        return spec.same(one, other) if spec else one == other

    def _unequal(self, node: ConditionV1) -> Truth:
        equal = self._equal(*node.args)
        return None if equal is None else not equal

    def _held(self, node: ConditionV1) -> Truth:
        truth = self.truth(node.args[0])
        if truth is None:
            return None
        before = self._before.get(node.text)
        since = before.since if before and before.since is not None else self.snapshot.now
        self.timers[node.text] = ConditionTimer(truth, since if truth else None)
        return truth and not self._running(since + _seconds(node))

    def _after(self, node: ConditionV1) -> Truth:
        truth, rose, since = self._edge(node)
        since = self.snapshot.now if rose else since
        running = since is not None and self._running(since + _seconds(node))
        if truth is not None:
            self.timers[node.text] = ConditionTimer(truth, since if running else None)
        return running or (None if truth is None else False)

    def _toggle(self, node: ConditionV1) -> Truth:
        truth, rose, since = self._edge(node)
        if truth is None:
            return None
        if rose:
            since = self.snapshot.now if since is None else None
        self.timers[node.text] = ConditionTimer(truth, since)
        return since is not None

    def _was(self, node: ConditionV1) -> Value:
        """Evaluate `was`, which keeps the first known value.

        The goal's step forgets that value when the guard rises.
        """
        key = timer_key(node)
        if key not in self.timers and (value := self.value(node.args[0])) is not None:
            self.timers[key] = ConditionTimer(True, value=value)
        return self.timers[key].value if key in self.timers else None

    def _changed(self, node: ConditionV1) -> bool:
        """Evaluate `changed`. A first value is no change, and neither is a time in which the value is unknown."""
        key = timer_key(node)
        value = self.value(node.args[0])
        if value is None:
            return False
        self.timers[key] = ConditionTimer(True, value=value)
        changed = key in self._before and self._before[key].value != value
        self.pulsed |= changed
        return changed

    def _count(self, node: ConditionV1) -> int:
        truth, rose, _ = self._edge(node)
        before = self._before.get(node.text)
        span = _seconds(node)
        times = [*(before.times if before else ()), *([self.snapshot.now] if rose else ())]
        counted = tuple(at for at in times[-MAX_COUNTED:] if self._running(at + span))
        if truth is not None or before:
            self.timers[node.text] = ConditionTimer(
                before.was if truth is None and before else bool(truth), times=counted
            )
        return len(counted)

    def _edge(self, node: ConditionV1) -> tuple[Truth, bool, float | None]:
        """Return the argument's truth, whether it has just turned true, and the timer's start.

        A condition that is true when first seen has not turned true.
        """
        truth = self.truth(node.args[0])
        before = self._before.get(node.text)
        return truth, bool(truth and before and not before.was), before.since if before else None

    def _between(self, node: ConditionV1) -> Truth:
        position = self._position(node)
        if position is None:
            return None
        into, length = position
        now = self.snapshot.now
        inside = into < length
        self.changes_at = min(self.changes_at, now + (length if inside else DAY) - into + 0.001)
        # When the clock is put back, a span that has just run its course does not run again.
        # One whose times the household has changed is another span.
        set_ends = [self.value(end) for end in node.args[1:] if end.op != "const" and not spans.follows_sun(end)]
        times = str(set_ends) if set_ends else None
        before = self._before.get(node.text)
        if before is None or before.value != times:
            before = ConditionTimer(False)
        passed_end = before.was and length <= into < length + _REPEATED_HOUR and length < DAY - 2 * _REPEATED_HOUR
        ended_at = now - (into - length) if passed_end else before.since
        if ended_at is not None and now >= ended_at + _REPEATED_HOUR:
            ended_at = None
        inside = inside and not (ended_at is not None and self._running(ended_at + _REPEATED_HOUR))
        self.timers[node.text] = ConditionTimer(inside, ended_at, times)
        return inside

    def _position(self, node: ConditionV1) -> tuple[float, float] | None:
        """The seconds since the span last started, and its length."""
        clock = self.value(node.args[0])
        span = spans.span_of(node.args[1], node.args[2], self.snapshot)
        if span is None or not isinstance(clock, int | float):
            return None
        into = (clock - span.start) % DAY
        # At midnight the next day's sunset takes over. If that is at 00:02, the span that began at 23:58 goes on.
        start_moved = spans.follows_sun(node.args[1]) and clock + DAY - into < _START_MOVES_BY
        if start_moved and 0 < span.length < DAY - 2 * _START_MOVES_BY and self._was_true(node):
            into -= DAY
        return into, span.length

    def _was_true(self, node: ConditionV1) -> bool:
        return node.text in self._before and self._before[node.text].was

    def _running(self, until: float) -> bool:
        if self.snapshot.now < until:
            self.changes_at = min(self.changes_at, until)
        return self.snapshot.now < until


def _seconds(node: ConditionV1) -> float:
    assert isinstance(node.value, int | float)
    return node.value


_FORMS: dict[Operator, Callable[[Evaluation, ConditionV1], Value]] = {
    "and": lambda self, node: all_of([self.value(arg) for arg in node.args]),
    "or": lambda self, node: any_of([self.value(arg) for arg in node.args]),
    "==": lambda self, node: self._equal(*node.args),
    "!=": Evaluation._unequal,
    "in": lambda self, node: any_of([self._equal(node.args[0], item) for item in node.args[1].args]),
    "prefer": lambda self, node: self.value(node.args[1 if self.value(node.args[2]) else 0]),
    "every": Evaluation._every,
    "if": Evaluation._if,
    "level": Evaluation._level,
    "while_on": Evaluation._while_on,
    "held": Evaluation._held,
    "after": Evaluation._after,
    "toggle": Evaluation._toggle,
    "between": Evaluation._between,
    "was": Evaluation._was,
    "changed": Evaluation._changed,
    "count": Evaluation._count,
    "unknown": lambda self, node: self.value(node.args[0]) is None,
    "restore": lambda self, node: True,
    # A remote's step puts what its latest press asks for in the place of these.
    "press": lambda self, node: False,
    "keys": lambda self, node: True,
}
