"""What a draft may hold, and what an owner is told of it. A draft only adds: it alters nothing that the house has."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from engine_sdk import artifact_sha256
from hub.control import doors
from hub.control.hub import Hub
from hub.control.rights import guards_a_door
from hub.control.services.declarations import Revision
from hub.errors import Cause, Refusal
from hub.goals.compiler import movable_ids
from hub.goals.declarations import mentioned
from hub.goals.expansion import SCENE
from hub.goals.files import goal_paths, read_files
from hub.heart.record import Activation
from hub.sentences.labels import goal_title
from hub.toml_file import TomlFile, read_text
from hub.words import listing
from hub.world.names import HOUSE

MAX_TEXT = 8000
MAX_GOALS = 200
FILE_NAME = "draft"
"""What a mistake's line number is said to be in."""
_ONLY_ADDS = "a draft only adds; take another name, or ask an owner to edit that one"


def tables_of(text: str) -> list[str]:
    """The names of its goals, or else of what it declares. It refuses what no draft may hold in any house."""
    if len(text) > MAX_TEXT:
        raise Refusal(Cause.INVALID_VALUE, f"a draft has at most {MAX_TEXT} characters")
    goals, declared = read_files([TomlFile(FILE_NAME, text)])
    faults = [
        goal.fault("template", "a draft cannot use a template, as one may name files; an owner can add it")
        for goal in goals
        if goal.text.template is not None
    ]
    faults += (
        draft.fault(None, "a draft may declare scenes and house values; only an owner can add this")
        for draft in declared
        if draft.declaration.kind not in (SCENE, HOUSE)
    )
    if faults:
        raise Refusal(Cause.NOT_PERMITTED, *faults)
    if not (goals or declared):
        raise Refusal(Cause.INVALID_FILE, "a draft needs a goal, which starts with its name, as [hall_light]")
    _refuse_too_many(len(goals))
    tables = (goal.id if goal.area is None else goal.id.removesuffix(f"_{goal.area}") for goal in goals)
    return list(dict.fromkeys(tables)) or [draft.declaration.id for draft in declared]


def written_names(directory: Path) -> set[str]:
    """The goals and declarations in the owner's files, active or not. It blocks."""
    names: set[str] = set()
    for path in goal_paths(directory):
        with contextlib.suppress(Refusal):  # a mistake in one file does not stand in the way
            goals, declared = read_files([TomlFile(str(path), read_text(path))])
            names |= {goal.id for goal in goals} | {draft.declaration.id for draft in declared}
    return names


def refuse_taken_names(hub: Hub, text: str, written: set[str]) -> None:
    """A flag that is only named counts as taken: to declare it would change what its readers see."""
    goals, declared = read_files([TomlFile(FILE_NAME, text)])
    taken = {*written, *hub.heart.goals, *hub.device_tables, *hub.declarations.active}
    if declared:
        taken |= {*hub.layout.declared_names.readings, *hub.layout.declared_names.conditions}
        taken |= {f"{HOUSE}.{name}" for name in hub.world.flags}
        taken.update(*(mentioned(declaration.source) for declaration in hub.declarations.active.values()))
        taken.update(*(mentioned(goal.activation.source) for goal in hub.heart.goals.values()))
    faults = [
        goal.fault(None, f"there is already a goal {goal.id}; {_ONLY_ADDS}") for goal in goals if goal.id in taken
    ]
    faults += (
        draft.fault(None, "the house has this already; leave its table out to use it, or take another name")
        for draft in declared
        if draft.declaration.id in taken
    )
    if faults:
        raise Refusal(Cause.CONFLICT, *faults)


def refuse_changes(hub: Hub, activations: Sequence[Activation], written: set[str]) -> None:
    """The names of goals for each device are known only once they are bound."""
    _refuse_too_many(len(activations))
    ids = (activation.goal.id for activation in activations)
    if taken := [id for id in ids if id in hub.heart.goals or id in written]:
        raise Refusal(Cause.CONFLICT, f"this would change the goal {listing(taken)}; {_ONLY_ADDS}")


def _refuse_too_many(count: int) -> None:
    if count > MAX_GOALS:
        raise Refusal(Cause.INVALID_VALUE, f"a draft makes at most {MAX_GOALS} goals")


def cautions(hub: Hub, activations: Sequence[Activation], revision: Revision) -> Iterator[str]:
    triggers = doors.triggers(hub)
    called = hub.layout.called
    for activation in activations:
        goal = activation.goal
        title = f"“{goal_title(goal.id, hub.layout.names)}”"
        if doors.opens_unasked(activation):
            yield f"{title} may unlock locks and open gates without asking you"
        if grants := activation.mandate.privacy:
            yield f"{title} may use {listing(sorted(grants))} data"
        shared: dict[str, list[str]] = {}
        for id in movable_ids(goal):
            if id in triggers and not guards_a_door(hub, hub.layout.entities[id]):
                yield f"{title} may move {called(id)}, and so set off the goal {triggers[id]}, which unlocks unasked"
            for other in sorted(hub.heart.movers(id)):
                if goal.priority > hub.heart.goals[other].activation.goal.priority:
                    shared.setdefault(other, []).append(called(id))
        for other, devices in shared.items():
            protects = ", which protects the house," if hub.heart.goals[other].protection.protects else ""
            yield f"{title} overrules the goal {other}{protects} about {listing(devices)}"
    for id in revision.changes:
        if revision.declared[id].source.get("allow"):
            yield f"{id} may unlock locks and open gates when a person sets it"


def mark_of(text: str, activations: Sequence[Activation], revision: Revision, told: Sequence[str]) -> str:
    """Over the goals as they are bound, so it changes when a name comes to stand for another device or scene.

    A mandate's end is left out: the text has it, and one given as a duration moves with the clock.
    """
    goals = [(activation.goal, replace(activation.mandate, valid_until=None)) for activation in activations]
    declared = [(revision.declared[id].bound, revision.declared[id].movable) for id in revision.changes]
    return artifact_sha256([text, goals, declared, told])[:16]
