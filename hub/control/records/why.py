"""Why a goal stands as it does, or a device is as it is: now, or at some moment that the journal remembers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast

from hub.actors import ActorKind
from hub.control.devices import readings
from hub.control.goals import goals, sentences, versions
from hub.control.hub import Hub
from hub.control.moments import TypedTime, parse_moment
from hub.control.records.log import sentence
from hub.control.results.devices import NamedReading
from hub.control.results.records import DeedInfo, Explanation, GoalInWords
from hub.errors import Cause, Refusal
from hub.sentences.labels import goal_title
from hub.store.chain import EntryKind
from hub.store.journal import JournalEntry
from hub.words import fold, listing, printable, suggestion
from hub.world.lookup import find_entities, path_of
from hub.world.names import AREA, HOUSE
from hub.world.setters import SETTER

MAX_ACTIONS = 8
_ACTION_KINDS = (EntryKind.INTENT, EntryKind.SHADOW, EntryKind.MOVED)


@dataclass(frozen=True)
class WhySubject:
    name: str
    goal_ids: Sequence[str]
    """The goal itself, or those that may move the device."""
    entity_ids: Sequence[str] = ()
    """Empty for a goal."""
    value: str | None = None
    """The name of the house value that it is."""


async def why(hub: Hub, name: str, at: str | None = None) -> Explanation:
    moment = moment_of(hub, at)
    subject = await subject_of(hub, name)
    told, standings = await _standings_at(hub, subject, moment) if moment else _standings(hub, subject)
    seen = [] if moment else await _readings(hub, subject)
    actions = await actions_of(hub, subject, moment)
    has_more = len(actions) > MAX_ACTIONS
    actions = actions[-MAX_ACTIONS:]
    said = [f"{goal['title']}: {goal['sentence']}" for goal in told]
    lines = [*said, *([""] if said else []), *standings, *(f"  {reading['text']}" for reading in seen)]
    if has_more:
        lines += ("", f"More was done in that time than these last {MAX_ACTIONS}; engine log --about has all of it.")
    for action in actions:
        lines += ("", *action["lines"])
    if not actions:
        lines += ("", f"The journal has no command {'by then ' if moment else ''}that concerns {subject.name}.")
    text = "\n".join(map(printable, lines)).strip()
    return {"name": subject.name, "goals": told, "readings": seen, "commands": actions, "text": text}


def moment_of(hub: Hub, at: str | None) -> TypedTime | None:
    moment = None if at is None else parse_moment(at, hub.clock.local(hub.clock.wall()))
    if moment and moment.start > hub.clock.wall():
        raise Refusal(Cause.INVALID_VALUE, f"{at} has not come yet")
    return moment


async def actions_of(hub: Hub, subject: WhySubject, moment: TypedTime | None) -> list[DeedInfo]:
    return [await _action(hub, entry) for entry in await _entries(hub, subject, moment)]


async def subject_of(hub: Hub, name: str) -> WhySubject:
    layout = hub.layout
    path = path_of(name)
    place = layout.names.find(path[0])
    is_device = place is not None and not (place.startswith(AREA) and len(path) == 1)
    past = await hub.store.get(versions.KIND, fold(name), versions.Versions)
    if "." not in name and (fold(name) in hub.heart.goals or (past and not is_device)):
        return WhySubject(fold(name), [fold(name)])
    if place == HOUSE and len(path) == 2 and (path[1] in hub.world.flags or SETTER + path[1] in layout.entities):
        return WhySubject(".".join(path), sorted(hub.heart.movers(SETTER + path[1])), [SETTER + path[1]], path[1])
    if place is None or (place not in layout.devices and place not in layout.residents):
        nearest = suggestion(path[0], [*hub.heart.goals, *map(layout.names.of, layout.devices)])
        raise Refusal(Cause.UNKNOWN_NAME, f"{name[:80]!r} is no goal or device{nearest}")
    residents = [part for device in layout.residents.get(place, ()) for part in layout.parts(device)]
    ids = [entity.id for entity in (find_entities(layout, path) if is_device else residents)]
    return WhySubject(".".join(path), sorted({goal for id in ids for goal in hub.heart.movers(id)}), ids)


def _standings(hub: Hub, subject: WhySubject) -> tuple[list[GoalInWords], list[str]]:
    """Return each goal's state in everyday words, and lines in the terms of its file."""
    told: list[GoalInWords] = []
    lines: list[str] = []
    for id in subject.goal_ids:
        if active_goal := hub.heart.goals.get(id):
            shown = goals.summary(hub, active_goal)
            told.append({"id": id, "title": shown["title"], "sentence": shown["sentence"]})
            may = listing(shown["may_move"], 8) or "nothing"
            lines += (f"The goal {id} is {shown['status']}: {shown['reason']}.", f"It may move {may}.")
        else:
            lines.append(f"The goal {id} is retired.")
    return told, lines or [f"No goal may move {subject.name}."]


async def _standings_at(hub: Hub, subject: WhySubject, moment: TypedTime) -> tuple[list[GoalInWords], list[str]]:
    told: list[GoalInWords] = []
    lines = []
    for id in subject.goal_ids[:MAX_ACTIONS]:
        # Sending a command is the status `active`, and stands in the journal in its place.
        for entry in await hub.journal.read(
            1, until=moment.end, kinds=[EntryKind.STATUS, EntryKind.INTENT], goals=[id]
        ):
            if entry.kind == EntryKind.STATUS:
                lines.append(f"Since {hub.time_of(entry.at)}: {sentence(hub, entry)}")
            if said := sentences.of_entry(hub, entry):
                told.append({"id": id, "title": goal_title(id, hub.layout.names), "sentence": said})
    return told, lines


async def _readings(hub: Hub, subject: WhySubject) -> list[NamedReading]:
    if subject.value:
        declared = hub.declarations.active.get(subject.name)
        sources = declared.bound.reads() if declared and declared.bound else ()
        return [readings.reading(hub, key) for key in ((HOUSE, subject.value), *sources)]
    if not subject.entity_ids:
        return (await goals.show(hub, subject.name))["readings"] if subject.name in hub.heart.goals else []
    entities = (hub.layout.entities[id] for id in subject.entity_ids if id in hub.layout.entities)
    return [readings.reading(hub, (entity.id, name)) for entity in entities for name in entity.properties]


async def _entries(hub: Hub, subject: WhySubject, moment: TypedTime | None) -> list[JournalEntry]:
    """What was done within the moment or, if nothing was, the last thing before it."""
    entries = await hub.journal.read(
        MAX_ACTIONS + 1,
        until=moment.end if moment else None,
        kinds=[*_ACTION_KINDS, EntryKind.OWNER] if subject.value else _ACTION_KINDS,
        goals=() if subject.entity_ids else subject.goal_ids,
        entities=subject.entity_ids,
    )
    return [entry for entry in entries if moment and entry.at >= moment.start] or entries[-1:]


async def _action(hub: Hub, entry: JournalEntry) -> DeedInfo:
    outcome = None
    said = sentences.of_entry(hub, entry)
    if entry.kind == EntryKind.INTENT and entry.entity:
        later = await hub.journal.read(4, after=entry.sequence, kinds=[EntryKind.OUTCOME], entities=[entry.entity])
        outcome = next((other for other in later if other.body["attempt"] == entry.body["attempt"]), None)
    return {
        "at": hub.moment(entry.at),
        "kind": entry.kind,
        "goal": entry.goal,
        **cast(DeedInfo, entry.body),
        "actor": str(entry.actor),
        "outcome": outcome.body if outcome else None,
        "sentence": said,
        "lines": [
            f"{hub.time_of(entry.at)}  {sentence(hub, entry)}",
            *([f"  In words:   {said}"] if said else []),
            *_grounds(entry, outcome),
        ],
    }


def permission_of(command: JournalEntry) -> str:
    return {
        ActorKind.PERSON: f"{command.actor.label}'s own command",
        ActorKind.ASSISTANT: f"the token of {command.actor.label}",
        ActorKind.HUB: "the hub's own, to end a run",
    }.get(command.actor.kind, f"the mandate {command.body['mandate']}, from the owner")


def _grounds(entry: JournalEntry, outcome: JournalEntry | None) -> Iterator[str]:
    body = entry.body
    if entry.kind in (EntryKind.MOVED, EntryKind.OWNER):
        return
    yield f"  Purpose:    {body['purpose']}{' (' + body['rationale'] + ')' if body['rationale'] else ''}"
    for index, reading in enumerate(body["readings"]):
        yield f"  {'Readings:' if index == 0 else '':<12}{readings.in_words(*reading)}"
    yield f"  Permission: {permission_of(entry)}; policy allowed it"
    if entry.kind == EntryKind.INTENT:
        yield f"  Result:     {sentences.result_of(outcome) if outcome else 'still being measured'}"
