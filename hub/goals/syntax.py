"""From a condition's text to a tree whose names are still unbound. The text is parsed, never executed."""

import ast
import contextlib
import math
import re
import warnings
from typing import Annotated, TypeVar, cast

from pydantic import PlainValidator

from engine_sdk import ConditionV1, Operator
from hub.goals.literals import parse_day_of_year
from hub.words import DAY, parse_duration, parse_time_of_day, slug, suggestion

MAX_LENGTH = 4000
MAX_DEPTH = 40

_End = TypeVar("_End", str, float)
_OPERATORS: dict[type[ast.AST], Operator] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.And: "and",
    ast.Or: "or",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.In: "in",
}
_USAGE = {
    "min": "min(a, b, ...)",
    "max": "max(a, b, ...)",
    "abs": "abs(a)",
    "held": 'held(condition, "5m")',
    "after": 'after(condition, "10m")',
    "toggle": "toggle(condition)",
    "was": "was(reading)",
    "changed": "changed(reading)",
    "ended": "ended(condition)",
    "any": "any(house.lights.on)",
    "scale": "scale(reading, [0, 30], [2200, 5000])",
    "count": 'count(condition, "1d")',
    "unknown": "unknown(reading)",
    "between": 'between(time.now, "22:00", "06:30")',
}
_QUOTED = re.compile(r"""("[^"]*"|'[^']*')""")
_HINTS = (
    ("[\u2018\u2019\u201c\u201d\u201e]", "use straight quotes, not curly ones"),
    (r"(?<![=!<>])=(?![=<>])", "compare with ==, not ="),
    (r"&&|\|\||!(?!=)", "write and, or, not"),
    (r"=<|=>|[≤≥≠]", "write <=, >= or !="),
    ("[\u2013\u2212]", "write a minus as -"),
    (r"\bif\b(?!.*\belse\b)|^if\b", "write a choice as A if CONDITION else B"),
    (r"\d:\d\d", "a time of day goes in quotes"),
    (r"(?<![\w.])\d+(\.\d+)? ?([°%]|(?!(and|or|in|not|if|else)\b)[a-z_])", "a number takes no unit, a duration "
     "goes in quotes, and a name that starts with a digit has d_ in front"),
)  # fmt: skip


def parse(text: str) -> ConditionV1:
    """Parse the text of a condition. Raises `ValueError`, in words for the owner."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"a condition is at most {MAX_LENGTH} characters")
    pieces = _QUOTED.split(text)
    pieces[::2] = [re.sub(r"\s+", " ", piece.lower()) for piece in pieces[::2]]
    source = "".join(pieces).strip()
    if not source:
        raise ValueError("the condition is empty")
    # Python would read both of these, and not as they were meant.
    if any("#" in piece for piece in pieces[::2]):
        raise ValueError("a condition holds no comment; put it on a line above")
    if any(not piece.strip() for piece in pieces[2:-1:2]):
        raise ValueError("two texts in quotes follow each other; put a comma between them")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        bare = " ".join(pieces[::2])
        hint = next((f": {hint}" for pattern, hint in _HINTS if re.search(pattern, bare)), "")
        raise ValueError(f"{source[:200]!r} cannot be read as a condition{hint}") from None
    if _depth(tree) > MAX_DEPTH:
        raise ValueError(f"a condition nests at most {MAX_DEPTH} deep")
    return _convert(tree)


def _condition(text: object) -> ConditionV1:
    if not isinstance(text, str):
        raise ValueError("a condition goes in quotes")
    return parse(text)


Condition = Annotated[ConditionV1, PlainValidator(_condition)]


def _depth(tree: ast.AST) -> int:
    level = [tree]
    depth = 0
    while level:
        level = [child for node in level for child in ast.iter_child_nodes(node)]
        depth = depth + 1
    return depth


def _convert(node: ast.expr) -> ConditionV1:
    text = ast.unparse(node)
    match node:
        case ast.Constant(value=str(value)):
            return ConditionV1("const", value=value, text=text)
        case ast.Constant(value=int(number) | float(number)) if abs(number) < 1e18 and math.isfinite(number):
            return ConditionV1("const", value=number, text=text)
        case ast.Name(id="true" | "false" as word):
            return ConditionV1("const", value=word == "true", text=text)
        case ast.Name() | ast.Attribute():
            return ConditionV1("name", value=".".join(_path(node)), text=text)
        case ast.List(elts=items):
            return _node("list", items, text)
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return _node("not", [operand], text)
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return _node("-", [ast.Constant(0), operand], text)
        case ast.BoolOp(op=op, values=values):
            return _node(_OPERATORS[type(op)], values, text)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            return _node(_OPERATORS[type(op)], [left, right], text)
        case ast.IfExp(test=test, body=body, orelse=orelse):
            return _node("if", [body, orelse, test], text)
        case ast.Compare():
            return _comparison(node, text)
        case ast.Call(func=ast.Name(id=name), args=args, keywords=[]):
            return _call(name, args, text)
        case ast.Tuple():
            raise ValueError(f"{text}: write a decimal with a point, and a list in square brackets")
    raise ValueError(f"{text} is not part of the condition language")


def _node(op: Operator, args: list[ast.expr], text: str, value: float | None = None) -> ConditionV1:
    return ConditionV1(op, tuple(_convert(arg) for arg in args), value, text=text)


def _path(node: ast.expr) -> list[str]:
    if isinstance(node, ast.Attribute):
        return [*_path(node.value), slug(node.attr)]
    if isinstance(node, ast.Name):
        return [slug(node.id)]
    raise ValueError(f"{ast.unparse(node)} is not a name")


def _comparison(node: ast.Compare, text: str) -> ConditionV1:
    links = []
    for left, op, right in zip([node.left, *node.comparators], node.ops, node.comparators, strict=False):
        link = ast.unparse(ast.Compare(left, [op], [right]))
        if isinstance(op, ast.NotIn):
            links.append(ConditionV1("not", (_node("in", [left, right], link),), text=link))
        elif type(op) in _OPERATORS:
            links.append(_node(_OPERATORS[type(op)], [left, right], link))
        else:
            raise ValueError(f"{link}: compare with == or !=")
    return links[0] if len(links) == 1 else ConditionV1("and", tuple(links), text=text)


def _call(name: str, args: list[ast.expr], text: str) -> ConditionV1:
    match name, args:
        case ("min" | "max", [_, _, *_]) | ("abs" | "toggle" | "was" | "changed" | "unknown" | "any", [_]):
            return _node(cast(Operator, name), args, text)
        case "ended", [condition]:
            return _ended(_convert(condition), text)
        case "scale", [reading, ast.List(span), ast.List(levels)] if len(_numbers(span)) == len(_numbers(levels)) == 2:
            return _scaled(reading, _numbers(span), _numbers(levels), text)
        case "between", [ast.Attribute(ast.Name("sun"), "azimuth") as bearing, *sides] if len(_numbers(sides)) == 2:
            first, last = _numbers(sides)
            return _around(bearing, first % 360, last if last == 360 else last % 360, text)
        case "held" | "after" | "count", [condition, ast.Constant(value=str(span))]:
            return _node(name, [condition], text, parse_duration(span))
        case "between", [
            ast.Attribute(ast.Name("time"), "date") as day,
            ast.Constant(str(first)),
            ast.Constant(str(last)),
        ]:
            return _around(day, parse_day_of_year(first), parse_day_of_year(last), text)
        case "between", [clock, _, _] if (
            len(ends := [end for arg in args[1:] if (end := span_end(_convert(arg)))]) == 2
        ):
            if ends[0] == ends[1]:
                raise ValueError(f"{text}: the span starts where it ends")
            return ConditionV1(name, (_convert(clock), *ends), text=text)
    if name in _USAGE:
        raise ValueError(f"{text}: write it as {_USAGE[name]}")
    raise ValueError(f"there is no function {name!r}{suggestion(name, _USAGE)}")


def _around(reading: ast.expr, first: _End, last: _End, text: str) -> ConditionV1:
    """A span of days or of bearings. Both ends are included, and it may cross New Year or north."""
    bounds = _node(">=", [reading, ast.Constant(first)], text), _node("<=", [reading, ast.Constant(last)], text)
    return ConditionV1("and" if first <= last else "or", bounds, text=text)


def _ended(condition: ConditionV1, text: str) -> ConditionV1:
    if any(node.op == "changed" for node in condition.walk()):
        raise ValueError(f"{text}: an instant has no end; name something that lasts")
    changed = ConditionV1("changed", (condition,), text=f"changed({condition.text})")
    return ConditionV1("and", (changed, ConditionV1("not", (condition,), text=f"not {condition.text}")), text=text)


def _scaled(reading: ast.expr, span: list[float], levels: list[float], text: str) -> ConditionV1:
    """A straight line from the first level to the second, which stays level beyond the span's ends."""
    if span[0] == span[1]:
        raise ValueError(f"{text}: the span starts where it ends")

    def step(op: Operator, left: ConditionV1, number: float) -> ConditionV1:
        return ConditionV1(op, (left, _convert(ast.Constant(number))), text=text)

    slope = (levels[1] - levels[0]) / (span[1] - span[0])
    line = step("+", step("*", step("-", _convert(reading), span[0]), slope), levels[0])
    return step("min", step("max", line, min(levels)), max(levels))


def _numbers(nodes: list[ast.expr]) -> list[float]:
    """Return the nodes as numbers, or an empty list if any of them is not a plain number."""
    with contextlib.suppress(ValueError):
        numbers = [float(ast.unparse(node)) for node in nodes]
        return numbers if all(map(math.isfinite, numbers)) else []
    return []


def span_end(node: ConditionV1) -> ConditionV1 | None:
    """Parse `"06:30"`, `"sunset-1h"` or `house.wake - "30m"` into seconds of the day, or a name plus seconds."""
    if node.op == "name":
        return _shifted(str(node.value), 0)
    if node.op in ("+", "-") and node.args[0].op == "name" and node.args[1].op == "const":
        return _shifted(str(node.args[0].value), _offset(node.op, node.args[1].value))
    if node.op != "const" or not isinstance(node.value, str):
        return None
    named = re.fullmatch(r"(sunrise|sunset|house\.\w+) *(?:([+-])(.+))?", node.value.strip().lower())
    if named is None:
        return ConditionV1("const", value=parse_time_of_day(node.value))
    return _shifted(named[1] if "." in named[1] else f"sun.{named[1]}", _offset(named[2], named[3]) if named[3] else 0)


def _offset(sign: str, typed: object) -> float:
    return -parse_duration(typed) if sign == "-" else parse_duration(typed)


def _shifted(name: str, seconds: float) -> ConditionV1:
    if abs(seconds) >= DAY / 2:
        raise ValueError(f"the span's end is more than 12 hours from {name.removeprefix('sun.')}")
    return ConditionV1("+", (ConditionV1("name", value=name, text=name), ConditionV1("const", value=seconds)))
