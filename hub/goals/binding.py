"""Ties a parsed condition's names to entity ids, and checks that its parts fit together."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from operator import eq, ge, gt, le, lt, ne

from engine_sdk import PLAN, ConditionV1, PropertySpec, ReadingKey, ValueKind
from hub.errors import Cause, Refusal
from hub.goals.literals import parse_colour, parse_day_of_year
from hub.words import DAY, parse_time_of_day, suggestion
from hub.world.layout import Layout
from hub.world.lookup import Members, Named, find_reading, path_of

_BOOLEAN, _NUMBER, _TEXT = (PropertySpec(kind) for kind in (ValueKind.BOOLEAN, ValueKind.NUMBER, ValueKind.TEXT))
_LOGIC = ("not", "and", "or", "held", "after", "toggle")
_WATCHING = ("changed", "unknown")
_ARITHMETIC = ("+", "-", "*", "/", "min", "max", "abs")
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
_AT_ZERO = {"<": lt, "<=": le, ">": gt, ">=": ge, "==": eq, "!=": ne}
_WORDS = {ValueKind.BOOLEAN: "true or false", ValueKind.NUMBER: "a number", ValueKind.TEXT: "text"}
_DATE = ("time", "date")

Typed = tuple[ConditionV1, PropertySpec]


@dataclass
class Binder:
    layout: Layout
    area: str | None = None
    """What `area.` stands for."""
    plan: Mapping[str, PropertySpec] = field(default_factory=dict)
    """What `plan.` stands for."""
    _member: dict[str, Named] = field(default_factory=dict)

    def condition(self, node: ConditionV1) -> ConditionV1:
        if node.op in _LOGIC:
            return replace(node, args=tuple(self.condition(arg) for arg in node.args))
        for name in (each for each in _own_names(node) if each.value not in self._member):
            if isinstance(found := self._find(name), Members):
                return self._for_every(node, str(name.value), found)
        return self._expect(node, ValueKind.BOOLEAN)

    def path(self, name: str) -> list[str]:
        head, *rest = name.split(".")
        if head == "area" and self.area is None:
            raise Refusal(Cause.INVALID_FILE, "area. stands for each area of for_each, and this goal has none")
        return [self.area if head == "area" and self.area else head, *rest]

    def reading(self, name: str) -> ReadingKey:
        found = find_reading(self.layout, path_of(name))
        if isinstance(found, Members):
            raise Refusal(Cause.INVALID_FILE, f"{name} is a group; name one reading")
        return found.key

    def _find(self, name: ConditionV1) -> Named | Members:
        head, _, rest = str(name.value).partition(".")
        if head == PLAN and rest in self.plan:
            return Named((PLAN, rest), self.plan[rest])
        return self._member.get(str(name.value)) or find_reading(self.layout, self.path(str(name.value)))

    def _for_every(self, node: ConditionV1, name: str, group: Members) -> ConditionV1:
        """A statement about a group is that statement about each member."""
        if self._member:
            raise Refusal(Cause.INVALID_FILE, f"{node.text}: one comparison can name one group")
        members = []
        for member in group.readings:
            bound = Binder(self.layout, self.area, self.plan, {name: member}).condition(node)
            members.append(ConditionV1("member", (bound,), entity_id=member.key[0]))
        return ConditionV1("every", tuple(members), value=".".join(self.path(name)[:2]), text=node.text)

    def _expect(self, node: ConditionV1, kind: ValueKind) -> ConditionV1:
        bound, spec = self._typed(node)
        if spec.kind is not kind:
            found = _WORDS.get(spec.kind, "a time of day")
            advice = "; compare it with something" if kind is ValueKind.BOOLEAN else ""
            raise Refusal(Cause.INVALID_FILE, f"{node.text} is {found}, not {_WORDS.get(kind, 'time.now')}{advice}")
        return bound

    def _typed(self, node: ConditionV1) -> Typed:
        if node.op == "const":
            return node, _BOOLEAN if isinstance(node.value, bool) else _TEXT if isinstance(node.value, str) else _NUMBER
        if node.op == "name":
            found = self._find(node)
            assert isinstance(found, Named)  # `condition` has already spread every group
            read = ConditionV1("read", entity_id=found.key[0], property=found.key[1], text=node.text)
            return ConditionV1("not", (read,), text=node.text) if found.negated else read, found.spec
        if node.op in _LOGIC:
            return self.condition(node), _BOOLEAN
        if node.op in _ARITHMETIC:
            return replace(node, args=tuple(self._expect(arg, ValueKind.NUMBER) for arg in node.args)), _NUMBER
        if node.op == "was":
            inner, spec = self._typed(node.args[0])
            return replace(node, args=(inner,)), spec if spec.kind is not ValueKind.CLOCK else _NUMBER
        if node.op == "count":
            return replace(node, args=(self.condition(node.args[0]),)), _NUMBER
        if node.op in _WATCHING:
            return self._watching(node), _BOOLEAN
        if node.op == "between":
            clock = self._expect(node.args[0], ValueKind.CLOCK)
            return replace(node, args=(clock, *(self._span_end(end) for end in node.args[1:]))), _BOOLEAN
        if node.op == "in":
            return self._membership(node), _BOOLEAN
        if node.op == "list":
            raise Refusal(Cause.INVALID_FILE, f"{node.text}: a list can only follow in")
        return self._comparison(node), _BOOLEAN

    def _watching(self, node: ConditionV1) -> ConditionV1:
        """Of a group's reading, it is true if it is true of any member."""
        subject = node.args[0]
        if subject.op == "name" and isinstance(group := self._find(subject), Members):
            binders = (replace(self, _member={str(subject.value): member}) for member in group.readings)
            return ConditionV1("or", tuple(binder._watching(node) for binder in binders), text=node.text)
        if subject.op in _ARITHMETIC and any(isinstance(self._find(name), Members) for name in _own_names(subject)):
            raise Refusal(Cause.INVALID_FILE, f"{node.text}: name one reading, or a condition")
        bound, spec = (
            self._typed(subject) if subject.op in ("name", *_ARITHMETIC) else (self.condition(subject), _BOOLEAN)
        )
        if node.op == "changed" and (spec.kind is ValueKind.CLOCK or not bound.reads()):
            raise Refusal(Cause.INVALID_FILE, f"{node.text}: that changes all the time or never; name a reading")
        return replace(node, args=(bound,))

    def _span_end(self, end: ConditionV1) -> ConditionV1:
        if end.op == "const":
            return end
        return replace(end, args=(self._typed(end.args[0])[0], end.args[1]))

    def _membership(self, node: ConditionV1) -> ConditionV1:
        if node.args[1].op != "list":
            raise Refusal(Cause.INVALID_FILE, f"{node.text}: in takes a list in square brackets")
        subject, spec = self._typed(node.args[0])
        items = tuple(self._spelt(self._expect(item, spec.kind), subject, spec) for item in node.args[1].args)
        return replace(node, args=(subject, replace(node.args[1], args=items)))

    def _comparison(self, node: ConditionV1) -> ConditionV1:
        (left, left_spec), (right, right_spec) = (self._typed(arg) for arg in node.args)
        if left_spec.kind is ValueKind.CLOCK:
            return _as_span(node, left, node.op, right)
        if right_spec.kind is ValueKind.CLOCK:
            return _as_span(node, right, MIRRORED[node.op], left)
        kind = left_spec.kind if node.op in ("==", "!=") else ValueKind.NUMBER
        if any((side.entity_id, side.property) == _DATE for side in (left, right)):
            kind = ValueKind.TEXT  # written as "12-24", days sort in the order of the year
        left, right = (self._expect(arg, kind) for arg in node.args)
        sides = self._spelt(left, right, right_spec), self._spelt(right, left, left_spec)
        return self._unless_resting(node, replace(node, args=sides))

    def _spelt(self, node: ConditionV1, other: ConditionV1, spec: PropertySpec) -> ConditionV1:
        """Text in the spelling of the reading that it is compared with."""
        if node.op != "const" or not isinstance(node.value, str):
            return node
        entity = self.layout.entities.get(other.entity_id)
        try:
            if (other.entity_id, other.property) == _DATE:
                return replace(node, value=parse_day_of_year(node.value))
            if other.property == "color" and entity and entity.entity_type == "light":
                return replace(node, value=parse_colour(node.value))
        except ValueError as error:
            raise Refusal(Cause.INVALID_FILE, str(error)) from None
        return _as_option(node, spec)

    def _unless_resting(self, written: ConditionV1, bound: ConditionV1) -> ConditionV1:
        """A device that is off remembers its level, but nobody who compares that with a number means the memory."""
        for side, op in ((0, bound.op), (1, MIRRORED[bound.op])):
            name, number = written.args[side], bound.args[1 - side].value
            found = self._find(name) if name.op == "name" and bound.args[1 - side].op == "const" else None
            if isinstance(found, Named) and found.zero_unless and isinstance(number, int | float):
                runs = ConditionV1("read", entity_id=found.key[0], property=found.zero_unless, text=name.text)
                rests = ConditionV1("not", (runs,), text=bound.text)
                if not _AT_ZERO[op](0, number):
                    return ConditionV1("and", (runs, bound), text=bound.text)
                return (
                    rests
                    if number == 0 and op != ">="
                    else ConditionV1("or", (ConditionV1("and", (runs, bound)), rests), text=bound.text)
                )
        return bound


def _own_names(node: ConditionV1) -> Iterator[ConditionV1]:
    """The names in it, without those within a function that deals with a group in its own way."""
    if node.op == "name":
        yield node
    elif node.op not in (*_WATCHING, "count"):
        for arg in node.args:
            yield from _own_names(arg)


def _as_option(node: ConditionV1, spec: PropertySpec) -> ConditionV1:
    """Text that is compared with a choice must be one of its options, and takes that option's spelling."""
    if node.op != "const" or not isinstance(node.value, str) or not spec.options or node.value in spec.options:
        return node
    for option in spec.options:
        if option.casefold() == node.value.strip().casefold():
            return replace(node, value=option)
    if spec.event:  # a remote announces some actions only once they have been used
        return node
    raise Refusal(Cause.UNKNOWN_NAME, f"{node.text} is not an option{suggestion(node.value, spec.options)}")


def _as_span(node: ConditionV1, clock: ConditionV1, op: str, moment: ConditionV1) -> ConditionV1:
    """`time.now >= "22:00"` is the span from then to midnight, and so wakes its goal on time."""
    try:
        at = parse_time_of_day(moment.value if isinstance(moment.value, str) else moment.text)
    except ValueError as error:
        raise Refusal(Cause.INVALID_FILE, f"{node.text}: {error}") from None
    ends = (0, at) if op in ("<", "<=") else (at, DAY) if op in (">", ">=") else (at, at + 60)
    span = ConditionV1("between", (clock, *(ConditionV1("const", value=end) for end in ends)), text=node.text)
    return ConditionV1("not", (span,), text=node.text) if op == "!=" else span
