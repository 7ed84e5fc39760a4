"""Cuts a condition down to the parts that made it true or false."""

from collections.abc import Callable
from dataclasses import replace

from engine_sdk import AVAILABLE, ConditionV1, Operator, Value
from hub.sentences.conditions import is_ending, level_in
from hub.sentences.facts import is_scale

ValueOf = Callable[[ConditionV1], Value]
"""What a part comes to, or None where that is not known."""


def deciding(node: ConditionV1, true: bool, value_of: ValueOf) -> ConditionV1:
    """A condition that is true or false as `node` is. Where nothing shows which part decided, it keeps them all."""
    if node.op in ("and", "or") and not (level_in(node) or is_ending(node) or _is_named(node)):
        if (node.op == "and") == true:
            return replace(node, args=tuple(deciding(arg, true, value_of) for arg in node.args))
        parts = tuple(deciding(arg, true, value_of) for arg in node.args if value_of(arg) is true)
        return ConditionV1("and" if true else "or", parts) if parts else node
    if node.op == "not":
        return replace(node, args=(deciding(node.args[0], not true, value_of),))
    if node.op == "every":
        return _of_group(node, true, value_of)
    if node.op == "held" and not true and value_of(node.args[0]) is False:
        return deciding(node.args[0], False, value_of)
    if node.op == "while_on" and value_of(node.args[1]):
        return node.args[0]
    if node.op == "if" and (test := value_of(node.args[2])) is not None:
        return deciding(node.args[0 if test else 1], true, value_of)
    if node.op == "in" and true:
        return _of_choice(node, value_of)
    if node.op in ("<", "<=", ">", ">=") and node.args[0].op in ("min", "max") and not is_scale(node.args[0]):
        return _of_extreme(node, true, value_of)
    return with_levels(node, value_of)


def with_levels(node: ConditionV1, value_of: ValueOf) -> ConditionV1:
    """Replace each `if`, and each choice between a written and a learned number, with what is in force."""
    if node.op == "prefer" and (value := value_of(node)) is not None:
        return ConditionV1("const", value=value)
    if node.op == "if" and (test := value_of(node.args[2])) is not None:
        return with_levels(node.args[0 if test else 1], value_of)
    if not any(descendant.op in ("prefer", "if") for descendant in node.walk()):
        return node
    return replace(node, args=tuple(with_levels(arg, value_of) for arg in node.args))


def _is_named(node: ConditionV1) -> bool:
    """A scene or a person goes by its name. A derived reading is told by what it is worked out from."""
    name = str(node.value)
    return name.startswith(("scene.", "person.")) or name == "house.anyone_home"


def _of_group(node: ConditionV1, true: bool, value_of: ValueOf) -> ConditionV1:
    reachable = [
        member for member in node.args if value_of(ConditionV1("read", entity_id=member.entity_id, property=AVAILABLE))
    ]
    if true:
        if reachable and len(reachable) < len(node.args):  # nothing is claimed of the others
            return ConditionV1("and", tuple(deciding(member.args[0], True, value_of) for member in reachable))
        lit = all(value_of(part.args[1]) for part in node.walk() if part.op == "while_on")
        members = (replace(member, args=(_unwrapped(member.args[0]),)) if lit else member for member in node.args[:1])
        return with_levels(replace(node, args=tuple(members)), value_of)
    failing = [member for member in reachable if value_of(member.args[0]) is False]
    if failing and len(failing) == len(node.args):
        members = (replace(member, args=(ConditionV1("not", member.args),)) for member in failing[:1])
        return ConditionV1("not", (with_levels(replace(node, args=tuple(members)), value_of),))
    return (
        ConditionV1("or", tuple(deciding(member.args[0], False, value_of) for member in failing)) if failing else node
    )


def _unwrapped(node: ConditionV1) -> ConditionV1:
    return node.args[0] if node.op == "while_on" else node


def _of_choice(node: ConditionV1, value_of: ValueOf) -> ConditionV1:
    equals = (ConditionV1("==", (node.args[0], item)) for item in node.args[1].args)
    return next((equality for equality in equals if value_of(equality)), node)


def _of_extreme(node: ConditionV1, true: bool, value_of: ValueOf) -> ConditionV1:
    """`min(a, b) >= 20` is false because of the one that is below."""
    extreme, bound = node.args
    op: Operator = "and" if (extreme.op == "min") == (node.op in (">", ">=")) else "or"
    if (op == "and") == true:
        return with_levels(node, value_of)
    return deciding(ConditionV1(op, tuple(replace(node, args=(arg, bound)) for arg in extreme.args)), true, value_of)
