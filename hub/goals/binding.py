"""Ties a parsed condition's names to entity ids, and checks that its parts fit together."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from operator import eq, ge, gt, le, lt, ne

from engine_sdk import PLAN, ConditionV1, Operator, PropertySpec, ReadingKey, ValueKind
from hub.errors import Cause, Refusal
from hub.goals.conjunctions import with_exceptions
from hub.goals.expansion import SCENE, written_out
from hub.goals.literals import parse_colour, parse_day_of_year
from hub.goals.syntax import span_end
from hub.words import DAY, parse_time_of_day, suggestion
from hub.world.layout import Layout
from hub.world.lookup import Members, ResolvedReading, find_reading, path_of
from hub.world.names import HOUSE

_BOOLEAN, _NUMBER, _TEXT = (PropertySpec(kind) for kind in (ValueKind.BOOLEAN, ValueKind.NUMBER, ValueKind.TEXT))
_LOGIC: tuple[Operator, ...] = ("not", "and", "or", "held", "after", "toggle")
_TIMERS: tuple[Operator, ...] = ("held", "after", "toggle", "count")
_WATCHING: tuple[Operator, ...] = ("changed", "unknown")
_ARITHMETIC: tuple[Operator, ...] = ("+", "-", "*", "/", "min", "max", "abs")
MIRRORED: dict[Operator, Operator] = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
_AT_ZERO = {"<": lt, "<=": le, ">": gt, ">=": ge, "==": eq, "!=": ne}
_WORDS = {ValueKind.BOOLEAN: "true or false", ValueKind.NUMBER: "a number", ValueKind.TEXT: "text"}
_DATE = ("time", "date")

Typed = tuple[ConditionV1, PropertySpec]


@dataclass
class Binder:
    """Resolves the names in a parsed condition to the entities of this house, and checks their types."""

    layout: Layout
    area: str | None = None
    """What `area.` stands for."""
    plan: Mapping[str, PropertySpec] = field(default_factory=dict)
    """What `plan.` stands for."""
    device: str | None = None
    """What `device.` stands for. Without it, that is a name like any other."""
    _member: dict[str, ResolvedReading] = field(default_factory=dict)

    def condition(self, node: ConditionV1) -> ConditionV1:
        declared = self.layout.declared_names.conditions
        return self._condition(written_out(node, declared) if declared else node)

    def value(self, node: ConditionV1) -> ConditionV1:
        """Bind a node that may be a condition, a reading or a sum."""
        node = written_out(node, self.layout.declared_names.conditions)
        if node.op not in ("name", "const", "count", "if", *_ARITHMETIC):
            return self._condition(node)
        if any(isinstance(self._find(name), Members) for name in _own_names(node)):
            return self._condition(node)
        bound, spec = self._typed(node)
        if spec.kind is ValueKind.CLOCK:
            raise Refusal(Cause.INVALID_FILE, f"{node.text} changes all the time; compare it with something")
        return bound

    def _condition(self, node: ConditionV1) -> ConditionV1:
        if node.op in (*_LOGIC, "if"):
            bound = replace(node, args=tuple(self._condition(arg) for arg in node.args))
            return with_exceptions(bound) if node.op == "and" else bound
        if node.op == "any":
            return self._for_any(node)
        groups = self._groups_in(node)
        return self._for_every(node, groups) if groups else self._expect(node, ValueKind.BOOLEAN)

    def path(self, name: str) -> list[str]:
        head, *rest = name.split(".")
        if head == "device" and self.device:
            return [*self.device.split("."), *rest]
        if head == "area" and self.area is None:
            raise Refusal(Cause.INVALID_FILE, "area. stands for each area of for_each, and this goal has none")
        return [self.area if head == "area" and self.area else head, *rest]

    def find(self, name: str) -> ResolvedReading | Members:
        return self._find(ConditionV1("name", value=name, text=name))

    def reading(self, name: str) -> ReadingKey:
        found = find_reading(self.layout, path_of(name))
        if isinstance(found, Members):
            raise Refusal(Cause.INVALID_FILE, f"{name} is a group; name one reading")
        return found.key

    def _find(self, name: ConditionV1) -> ResolvedReading | Members:
        head, _, rest = str(name.value).partition(".")
        if head in (SCENE, f"{SCENE}s") and not self.layout.names.find(head):
            scenes = (declared for declared in self.layout.declared_names.conditions if declared.startswith(SCENE))
            raise Refusal(Cause.UNKNOWN_NAME, f"{name.value!r} is not a scene{suggestion(str(name.value), scenes)}")
        if head == PLAN and rest in self.plan:
            return ResolvedReading((PLAN, rest), self.plan[rest])
        return self._member.get(str(name.value)) or find_reading(self.layout, self.path(str(name.value)))

    def _groups_in(self, node: ConditionV1) -> dict[str, Members]:
        found = {str(name.value): self._find(name) for name in _own_names(node)}
        return {name: members for name, members in found.items() if isinstance(members, Members)}

    def _for_every(self, node: ConditionV1, groups: Mapping[str, Members]) -> ConditionV1:
        """Bind a statement about a group, as that statement about each member that has all the readings in it."""
        group, *others = {".".join(self.path(name)[:2]) for name in groups}
        if self._member or others:
            raise Refusal(Cause.INVALID_FILE, f"{node.text}: one comparison can name one group")
        readings: dict[str, dict[str, ResolvedReading]] = {}
        for name, found in groups.items():
            for reading in found.readings:
                readings.setdefault(reading.key[0], {})[name] = reading
        members = tuple(
            ConditionV1("member", (replace(self, _member=own)._condition(node),), entity_id=id)
            for id, own in readings.items()
            if len(own) == len(groups)
        )
        if not members:
            raise Refusal(Cause.UNKNOWN_NAME, f"{node.text}: no member of {group} has all these readings")
        return ConditionV1("every", members, value=group, text=node.text)

    def _for_any(self, node: ConditionV1) -> ConditionV1:
        """Bind a condition that must hold for any member of a group, as "not false for every member"."""
        [inner] = node.args
        if not (groups := self._groups_in(inner)):
            return self._condition(inner)
        if timer := next((descendant.op for descendant in inner.walk() if descendant.op in _TIMERS), None):
            raise Refusal(Cause.INVALID_FILE, f"{node.text}: put {timer}() around any(), or use for_each")
        none = self._for_every(ConditionV1("not", (inner,), text=f"not {inner.text}"), groups)
        return ConditionV1("not", (none,), text=node.text)

    def _expect(self, node: ConditionV1, kind: ValueKind) -> ConditionV1:
        bound, spec = self._typed(node)
        if spec.kind is not kind:
            found = _WORDS.get(spec.kind, "a time of day")
            advice = "; compare it with something" if kind is ValueKind.BOOLEAN else ""
            wanted = "time.now" if kind is ValueKind.CLOCK else _WORDS.get(kind, "a time of day")
            raise Refusal(Cause.INVALID_FILE, f"{node.text} is {found}, not {wanted}{advice}")
        return bound

    def _typed(self, node: ConditionV1) -> Typed:
        if node.op == "const":
            return node, _BOOLEAN if isinstance(node.value, bool) else _TEXT if isinstance(node.value, str) else _NUMBER
        if node.op == "name":
            found = self._find(node)
            assert isinstance(found, ResolvedReading)  # `condition` has already spread every group
            read = ConditionV1("read", entity_id=found.key[0], property=found.key[1], text=node.text)
            return ConditionV1("not", (read,), text=node.text) if found.negated else read, found.spec
        if node.op in (*_LOGIC, "any"):
            return self._condition(node), _BOOLEAN
        if node.op in _ARITHMETIC:
            return replace(node, args=tuple(self._expect(arg, ValueKind.NUMBER) for arg in node.args)), _NUMBER
        if node.op == "if":
            first, spec = self._typed(node.args[0])
            test = replace(self, _member={})._condition(node.args[2])
            return replace(node, args=(first, self._expect(node.args[1], spec.kind), test)), spec
        if node.op == "was":
            inner, spec = self._typed(node.args[0])
            inner = self._as_level(node.args[0], inner)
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
        """Bind a function that watches a reading. For a group's reading, it is true if it is true of any member."""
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
        read = self._expect(end.args[0], ValueKind.TIME_OF_DAY)
        shift = end.args[1]
        default = self.layout.declared_names.initial.get(read.property) if read.entity_id == HOUSE else None
        usual = default + shift.value if isinstance(default, int) and isinstance(shift.value, int | float) else None
        return replace(end, args=(read, shift), value=usual)

    def _until_or_from(self, node: ConditionV1) -> ConditionV1 | None:
        """Turn a comparison such as `time.now >= house.wake` into a span. Return None for any other."""
        for (clock, moment), op in (node.args, node.op), (node.args[::-1], MIRRORED[node.op]):
            name = moment.args[0] if moment.op in ("+", "-") else moment
            if clock.op == name.op == "name" and str(name.value).startswith(f"{HOUSE}."):
                now, spec = self._typed(clock)
                try:
                    end = span_end(moment) if spec.kind is ValueKind.CLOCK else None
                except ValueError as error:
                    raise Refusal(Cause.INVALID_FILE, f"{node.text}: {error}") from None
                if end:
                    at = replace(self._span_end(end), value=None)
                    a_minute_on = ConditionV1("const", value=60 + float(at.args[1].value or 0))
                    return _span(node, now, op, at, replace(at, args=(at.args[0], a_minute_on)))
        return None

    def _time(self, node: ConditionV1) -> ConditionV1:
        if node.op != "const":
            return self._expect(node, ValueKind.TIME_OF_DAY)
        try:
            return replace(node, value=parse_time_of_day(str(node.value)) % DAY)
        except ValueError as error:
            raise Refusal(Cause.INVALID_FILE, str(error)) from None

    def _membership(self, node: ConditionV1) -> ConditionV1:
        if node.args[1].op != "list":
            raise Refusal(Cause.INVALID_FILE, f"{node.text}: in takes a list in square brackets")
        subject, spec = self._typed(node.args[0])
        items = tuple(self._spelt(self._expect(item, spec.kind), subject, spec) for item in node.args[1].args)
        return replace(node, args=(subject, replace(node.args[1], args=items)))

    def _comparison(self, node: ConditionV1) -> ConditionV1:
        if span := self._until_or_from(node):
            return span
        (left, left_spec), (right, right_spec) = (self._typed(arg) for arg in node.args)
        if left_spec.kind is ValueKind.CLOCK:
            return _as_span(node, left, node.op, right)
        if right_spec.kind is ValueKind.CLOCK:
            return _as_span(node, right, MIRRORED[node.op], left)
        if ValueKind.TIME_OF_DAY in (left_spec.kind, right_spec.kind):
            return replace(node, args=tuple(self._time(arg) for arg in node.args))
        kind = left_spec.kind if node.op in ("==", "!=") else ValueKind.NUMBER
        if any((side.entity_id, side.property) == _DATE for side in (left, right)):
            kind = ValueKind.TEXT  # written as "12-24", days sort in the order of the year
        left, right = (self._expect(arg, kind) for arg in node.args)
        sides = self._spelt(left, right, right_spec), self._spelt(right, left, left_spec)
        return self._unless_resting(node, replace(node, args=sides))

    def _spelt(self, node: ConditionV1, other: ConditionV1, spec: PropertySpec) -> ConditionV1:
        """Text in the spelling of the reading that it is compared with."""
        if node.op == "if":
            return replace(node, args=(*(self._spelt(arg, other, spec) for arg in node.args[:2]), node.args[2]))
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
        """Bind a comparison so that a device that is off counts as level 0, not as the level that it remembers."""
        if all(side.op != "const" for side in bound.args):
            return replace(bound, args=tuple(map(self._as_level, written.args, bound.args)))
        for side, op in ((0, bound.op), (1, MIRRORED[bound.op])):
            name = written.args[side]
            number = bound.args[1 - side].value
            found = self._find(name) if name.op == "name" and bound.args[1 - side].op == "const" else None
            if isinstance(found, ResolvedReading) and found.zero_unless and isinstance(number, int | float):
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

    def _as_level(self, name: ConditionV1, read: ConditionV1) -> ConditionV1:
        found = self._find(name) if name.op == "name" else None
        if not (isinstance(found, ResolvedReading) and found.zero_unless):
            return read
        return replace(read, op="level", args=(read, replace(read, property=found.zero_unless)))


def _own_names(node: ConditionV1) -> Iterator[ConditionV1]:
    """The names in it, without those within a function that deals with a group in its own way."""
    if node.op == "name":
        yield node
    elif node.op not in (*_WATCHING, "count", "any") and not (node.op == "and" and node.value):
        for arg in node.args[:2] if node.op == "if" else node.args:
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


def _as_span(node: ConditionV1, clock: ConditionV1, op: Operator, moment: ConditionV1) -> ConditionV1:
    """Turn `time.now >= "22:00"` into the span from then to midnight, which wakes its goal on time."""
    try:
        at = parse_time_of_day(moment.value if isinstance(moment.value, str) else moment.text)
    except ValueError as error:
        raise Refusal(Cause.INVALID_FILE, f"{node.text}: {error}") from None
    return _span(node, clock, op, ConditionV1("const", value=at), ConditionV1("const", value=at + 60))


def _span(
    node: ConditionV1, clock: ConditionV1, op: Operator, at: ConditionV1, a_minute_on: ConditionV1
) -> ConditionV1:
    first = ConditionV1("const", value=0)
    last = ConditionV1("const", value=DAY)
    ends = (first, at) if op in ("<", "<=") else (at, last) if op in (">", ">=") else (at, a_minute_on)
    span = ConditionV1("between", (clock, *ends), text=node.text)
    return ConditionV1("not", (span,), text=node.text) if op == "!=" else span
