"""What a change to the declarations means for the goals that name them."""

import difflib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from engine_sdk import ConditionV1
from hub.control.hub import Hub
from hub.control.services.declarations import Revision
from hub.errors import Cause, Refusal
from hub.goals.declarations import mentioned
from hub.goals.expansion import size_of
from hub.goals.files import MAX_TERMS, ParsedGoal, as_written, parse_goal
from hub.heart.record import Activation
from hub.words import slug
from hub.world.names import HOUSE, WHOLE_HOUSE
from hub.world.people import ANYONE_HOME, is_about_a_person

_ALIKE = 0.8


def to_bind_anew(
    hub: Hub, revision: Revision, parsed_goals: Sequence[ParsedGoal], retired: Collection[str]
) -> dict[str, ParsedGoal]:
    """The active goals that name something whose meaning changes, also those in files that were not read."""
    if not (altered := _altered(hub, revision)):
        return {}
    given = {parsed.id: parsed for parsed in parsed_goals}
    return {
        id: given.get(id) or _draft_from(kept.activation)
        for id, kept in hub.heart.goals.items()
        if kept.activation.file and id not in retired and altered & mentioned(kept.activation.source)
    }


def _altered(hub: Hub, revision: Revision) -> set[str]:
    old = hub.layout.declared_names
    new = revision.declared_names
    altered = {name for name, reading in new.readings.items() if old.readings.get(name) != reading}
    altered |= {name for name, condition in new.conditions.items() if old.conditions.get(name) != condition}
    uses = {id: mentioned(revision.declared[id].source) for id in new.conditions} if altered else {}
    while more := {id for id, used in uses.items() if id not in altered and used & altered}:
        altered |= more
    return altered


def _draft_from(activation: Activation) -> ParsedGoal:
    parsed = parse_goal(activation.goal.id, as_written(activation.source), activation.file)
    return replace(parsed, area=parsed.text.for_each[0]) if parsed.text.for_each else parsed


def refuse_loss(revision: Revision, goals: Mapping[str, Mapping[str, Any]]) -> None:
    """`goals` are the sources of those that stay."""
    sources = {f"the goal {id}": source for id, source in goals.items()}
    sources |= {id: declaration.source for id, declaration in revision.declared.items()}
    gone = set(revision.gone)
    anyone = f"{HOUSE}.{ANYONE_HOME}"
    # With the last person gone it would be a flag that is false, and the house would seem empty.
    if any(map(is_about_a_person, gone)) and not any(is_about_a_person(id) or id == anyone for id in revision.declared):
        gone.add(anyone)
    for user, source in sources.items():
        if lost := sorted(mentioned(source) & gone):
            raise Refusal(Cause.CONFLICT, f"{lost[0]} cannot be removed while {user} names it")


def refuse_bulk(revision: Revision, parsed_goals: Sequence[ParsedGoal]) -> None:
    """Refuse goals that would be too large together, since each holds a copy of the scenes that it names."""
    terms = 0
    for parsed in parsed_goals if revision.sizes else ():
        conditions = [value for _, value in parsed.text if isinstance(value, ConditionV1)]
        conditions += (choice for choices in (parsed.text.keys or {}).values() for choice in choices)
        if (terms := terms + sum(size_of(condition, revision.sizes) for condition in conditions)) > MAX_TERMS:
            cause = f"with their scenes, the goals have more than {MAX_TERMS} names, values and operators together"
            raise Refusal(Cause.INVALID_FILE, parsed.fault(None, cause))


def likely_slips(hub: Hub, revision: Revision, activations: Sequence[Activation]) -> Iterator[str]:
    """Undeclared flags that were never set, and whose name is close to another."""
    readers = [(activation.goal.id, activation.goal.conditions()) for activation in activations]
    readers += ((id, (bound,)) for id in revision.changes if (bound := revision.declared[id].bound))
    declared = (
        name
        for name in (*revision.declared_names.readings, *revision.declared_names.conditions)
        if name.startswith(f"{HOUSE}.")
    )
    known = {*(name.removeprefix(f"{HOUSE}.") for name in declared), *hub.world.flags}
    for reader, conditions in readers:
        names = (
            slug(node.text.partition(".")[2])
            for condition in conditions
            for node in condition.walk()
            if _is_value(node)
        )
        for name in (name for name in dict.fromkeys(names) if name not in known):
            if warning := slip(name, known):
                yield f"in {reader}, {warning}"
            elif name in hub.layout.area(WHOLE_HOUSE).derived:
                yield f"in {reader}, house.{name} is a new flag, not a reading; name an area's, or declare it with is"
            known.add(name)


def _is_value(node: ConditionV1) -> bool:
    """A reading of the house with a full stop in its name, such as a plugin's availability, is the hub's own."""
    return node.op == "read" and node.entity_id.partition(":")[0] == HOUSE and "." not in node.property


def slip(name: str, known: Collection[str]) -> str | None:
    near = difflib.get_close_matches(name, known, n=1, cutoff=_ALIKE)
    return f"house.{name} is not declared, so it is a new flag; did you mean house.{near[0]}" if near else None
