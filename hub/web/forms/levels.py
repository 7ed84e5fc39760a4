"""One reading with one value, as both "when" and "then" have them: from a condition to a field, and back."""

import ast

from engine_sdk import ValueKind
from hub.goals.house_values import clock_text
from hub.goals.syntax import parse
from hub.sentences import formats
from hub.sentences.language import CELSIUS, amount, say, time_of_day
from hub.web.forms.fields import Fields, clock, mistake, number, typed
from hub.web.forms.things import FormReading, FormSubject, FormSubjects, Use
from hub.words import parse_time_of_day, spell
from hub.world.names import HOUSE

_SIGNS: dict[type[ast.cmpop], str] = {
    ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
}  # fmt: skip


class Level(Fields):
    """The fields that compare one reading with a value, or set it to one."""

    reading: str = ""
    op: str = "=="
    value: str = ""
    follows: str = ""
    """The house value that stands in place of a number."""

    @property
    def is_given(self) -> bool:
        return bool(self.value or self.follows)

    def condition(self, thing: FormSubject) -> str:
        aspect = thing.aspects.get(self.reading)
        if aspect is None or self.op not in _SIGNS.values():
            raise mistake(thing.label, say("it no longer has that; choose again"))
        label = f"{thing.label}, {aspect.label.lower()}"
        if aspect.kind == "flag":
            return aspect.opposite if self.value == "false" else aspect.name
        if aspect.kind == "number":
            return f"{aspect.name} {self.op} {self.follows or self._number(label, aspect)}"
        return f"{aspect.name} {self.op} {clock(label, self.value) if aspect.kind == 'time' else self.value!r}"

    def value_words(self, aspect: FormReading, things: FormSubjects) -> str:
        if aspect.kind == "number":
            return things.label(self.follows) if self.follows else amount(self._number("", aspect), aspect.spec.unit)
        if aspect.kind == "time":
            return time_of_day(parse_time_of_day(self.value))
        return aspect.options.get(self.value, self.value)

    def _number(self, label: str, aspect: FormReading) -> float:
        value = number(label, self.value)
        return _in_celsius(value) if unit_of(aspect) == formats.FAHRENHEIT != aspect.spec.unit else value


def unit_of(aspect: FormReading) -> str | None:
    """A house value keeps its own, since its steps are in it."""
    converts = formats.current().fahrenheit and aspect.spec.unit == CELSIUS and not aspect.name.startswith(f"{HOUSE}.")
    return formats.FAHRENHEIT if converts else aspect.spec.unit


def _in_celsius(fahrenheit: float) -> float:
    return number("", str(round((fahrenheit - 32) / 1.8, 2)))


def _shown(value: float, aspect: FormReading) -> str | None:
    """Return the value as its field shows it, or None if it would not convert back the same from the viewer's scale."""
    if unit_of(aspect) == aspect.spec.unit:
        return typed(value)
    rounded = [round(formats.in_fahrenheit(value), digits) for digits in range(4)]
    return next((spell(number) for number in rounded if _in_celsius(number) == value), None)


def tree_of(text: str) -> ast.expr:
    return ast.parse(parse(text).text, mode="eval").body


def parts_of(tree: ast.expr, op: type[ast.boolop] = ast.And) -> list[ast.expr]:
    if isinstance(tree, ast.BoolOp) and isinstance(tree.op, op):
        return [part for operand in tree.values for part in parts_of(operand, op)]
    return [tree]


def as_part(text: str) -> str:
    """A condition that was typed, so that it means the same beside others."""
    try:
        tree = tree_of(text)
    except ValueError as error:
        raise mistake(say("As text"), str(error)) from None
    return f"({ast.unparse(tree)})" if isinstance(tree, ast.BoolOp | ast.IfExp) else ast.unparse(tree)


def level_in(tree: ast.expr, things: FormSubjects, use: Use) -> tuple[FormSubject, Level] | None:
    """Return the fields for a comparison, or None unless fields can say exactly the same."""
    match tree:
        case ast.Attribute():
            return _flag(ast.unparse(tree), False, things, use)
        case ast.UnaryOp(ast.Not(), ast.Attribute() as name):
            return _flag(ast.unparse(name), True, things, use)
        case ast.Compare(ast.Attribute() as name, [op], [right]) if type(op) in _SIGNS:
            found = things.aspect(ast.unparse(name), use)
            if found and (level := _compared(found[1], _SIGNS[type(op)], right, things)):
                return found[0], level
    return None


def _flag(name: str, negated: bool, things: FormSubjects, use: Use) -> tuple[FormSubject, Level] | None:
    if (found := things.aspect(name, use)) is None:
        return None
    thing, aspect, is_opposite = found
    value = typed(negated == is_opposite)
    if aspect.kind != "flag" or value not in aspect.options or (negated and things.is_group(thing.name)):
        return None
    return thing, Level(reading=aspect.name, value=value)


def _compared(aspect: FormReading, op: str, right: ast.expr, things: FormSubjects) -> Level | None:
    text = ast.unparse(right)
    if text in things.leaders(aspect):
        return Level(reading=aspect.name, op=op, follows=text)
    try:
        value = ast.literal_eval(right)
        if aspect.kind == "time":
            value = clock_field(value)
    except (ValueError, AttributeError):
        return None
    if aspect.kind == "number" and type(value) in (int, float) and (shown := _shown(value, aspect)):
        return Level(reading=aspect.name, op=op, value=shown)
    is_text = aspect.spec.kind is ValueKind.TEXT and op in ("==", "!=")
    if isinstance(value, str) and value == value.strip() != "" and (is_text or aspect.kind == "time"):
        return Level(reading=aspect.name, op=op, value=value)
    return None


def clock_field(written: str) -> str:
    """Return a time of day as a browser's time field takes it. Raises `ValueError`."""
    return clock_text(parse_time_of_day(written))
