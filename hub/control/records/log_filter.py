"""Picking entries out of the journal: by kind, subject, actor, words and time."""

import asyncio
from collections.abc import Callable, Collection
from dataclasses import dataclass

from hub.actors import ActorKind
from hub.control.goals import versions
from hub.control.hub import Hub
from hub.control.moments import parse_moment
from hub.control.results.records import LogEntry, LogPage
from hub.errors import Cause, Refusal
from hub.store.chain import EntryKind
from hub.store.journal import JournalEntry
from hub.words import fold, listing, slug, suggestion
from hub.world.names import HOUSE
from hub.world.setters import SETTER

MAX_SEARCHED = 5000  # entries, in one call; the next goes on from there
_PER_TURN = 100

KINDS = {
    "commands": (EntryKind.INTENT, EntryKind.OUTCOME, EntryKind.SHADOW),
    "by-hand": (EntryKind.MOVED,),
    "goals": (EntryKind.STATUS,),
    "messages": (EntryKind.MILESTONE,),
    "changes": (EntryKind.OWNER,),
    "notes": (EntryKind.NOTE,),
}
"""The words for them. An entry's own `kind` is understood too."""


@dataclass(frozen=True)
class JournalFilter:
    """What is empty lets everything through. An entry fits if it is about one of `goals` or one of `entities`."""

    kinds: Collection[EntryKind] = ()
    goals: Collection[str] = ()
    entities: Collection[str] = ()
    by: str = ""
    search: str = ""
    since: float | None = None
    until: float | None = None

    def fits(self, hub: Hub, told: LogEntry) -> bool:
        """Return whether an entry passes. It is judged as it is shown, so a search finds nothing that is hidden."""
        kind, _, name = told["actor"].partition(":")
        if self.by and fold(self.by) not in (kind, fold(name)) and (kind, self.by) != (ActorKind.PERSON, "people"):
            return False
        device = hub.layout.label_of_name(told["device"]) if self.search and told["device"] else ""
        text = f"{told['text']} {told.get('sentence') or ''} {device}".replace("_", " ").casefold()
        return all(word in text for word in self.search.replace("_", " ").casefold().split())


def kinds_of(word: str | None) -> Collection[EntryKind]:
    if not word:
        return ()
    known = {kind.value: (kind,) for kind in EntryKind} | KINDS
    if (found := known.get(fold(word).replace("_", "-"))) is None:
        raise Refusal(Cause.INVALID_VALUE, f"{word[:80]!r} is no kind of entry; there are {listing(list(KINDS), 10)}")
    return found


def times_of(hub: Hub, since: str | None, until: str | None) -> tuple[float | None, float | None]:
    now = hub.clock.local(hub.clock.wall())
    return parse_moment(since, now).start if since else None, parse_moment(until, now).end if until else None


async def subjects_of(hub: Hub, name: str | None) -> tuple[list[str], list[str]]:
    """The goals and the entities that a name stands for. A goal and a room may share one."""
    if not name:
        return [], []
    layout = hub.layout
    id = hub.layout.names.find(slug(name)) or ""
    past = await hub.store.get(versions.KIND, slug(name), versions.Versions)
    is_goal = slug(name) in hub.heart.goals or past is not None
    entities = entities_in(hub, id)
    if not (is_goal or entities):
        nearest = suggestion(slug(name), [*hub.heart.goals, *layout.names_near(slug(name))])
        raise Refusal(Cause.UNKNOWN_NAME, f"{name[:80]!r} is no goal, room or device{nearest}")
    return [slug(name)] if is_goal else [], entities


def entities_in(hub: Hub, place: str) -> list[str]:
    if place == HOUSE:
        return [SETTER + name for name in hub.world.flags]
    return [part.id for device in hub.layout.residents.get(place, [place]) for part in hub.layout.parts(device)]


async def select(
    hub: Hub,
    wanted: JournalFilter,
    limit: int,
    after: int | None,
    before: int | None,
    tell: Callable[[JournalEntry], LogEntry],
) -> LogPage:
    """The last entries that fit, or the first ones `after`. `older` is the `before` for more, if there may be any."""
    found: list[LogEntry] = []
    last = hub.journal.last_sequence
    forward = after is not None
    searched = 0
    size = _PER_TURN if wanted.by or wanted.search else limit + 1
    has_more = limit > 0
    while has_more and len(found) < limit and searched < MAX_SEARCHED:
        entries = await hub.journal.read(
            size,
            after=after,
            before=before,
            since=wanted.since,
            until=wanted.until,
            kinds=wanted.kinds,
            goals=wanted.goals,
            entities=wanted.entities,
        )
        has_more = len(entries) == size
        for count, entry in enumerate(entries if forward else reversed(entries), 1):
            if len(found) == limit:
                has_more = True
                break
            if wanted.fits(hub, told := tell(entry)):
                found.append(told)
            after, before = (entry.sequence, before) if forward else (None, entry.sequence)
            searched += 1
            if count % _PER_TURN == 0:
                await asyncio.sleep(0)
    if forward:
        return {"entries": found, "last": max(0 if has_more else last, after or 0), "older": None}
    return {
        "entries": found[::-1],
        "last": max(last, found[0]["sequence"] if found else 0),
        "older": before if has_more else None,
    }
