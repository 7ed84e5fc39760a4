"""Writing, reading, verifying and pruning the journal."""

import json
import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from engine_sdk import Clock, LifecycleEventV1, Milestone
from hub.actors import HUB, OWNER, Actor
from hub.errors import Cause, Refusal
from hub.store.chain import ChainEnd, EntryKind, JournalRow
from hub.store.store import FULL, Store
from hub.words import printable

MAX_BYTES = 40 * 2**20
MAX_TEXT = 1000
PRUNED = "journal"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class JournalEntry:
    """One entry of the journal, with its body parsed."""

    sequence: int
    at: float
    kind: str
    goal: str | None
    entity: str | None
    body: dict[str, Any]

    @property
    def actor(self) -> Actor:
        """The body names it unless it follows from the entry's kind and goal."""
        if named := self.body.get("actor"):
            return Actor.parse(named)
        return _usual_actor(self.kind, self.goal)


def event_of(milestone: JournalEntry) -> LifecycleEventV1:
    body = milestone.body
    return LifecycleEventV1(
        milestone.sequence,
        Milestone(body["milestone"]),
        milestone.at,
        body["text"],
        milestone.goal,
        body["urgent"],
        tuple(body.get("to", ())),
        body.get("repeats", False),
        body.get("test", False),
    )


def _usual_actor(kind: str, goal: str | None) -> Actor:
    if kind == EntryKind.OWNER or goal == "(owner)":  # the hash chain keeps entries of format 1 as they were written
        return OWNER
    return Actor.of_goal(goal) if goal else HUB


class Journal:
    """Writes and reads the account of what happened, in order."""

    def __init__(self, store: Store, clock: Clock, pruned: ChainEnd) -> None:
        self._store = store
        self._clock = clock
        self._pruned = pruned
        self.listeners: list[Callable[[LifecycleEventV1], None]] = []
        store.on_fault = self._tell_of_fault

    @property
    def last_sequence(self) -> int:
        return self._store.end.sequence

    def write(
        self,
        kind: EntryKind,
        body: Mapping[str, object],
        goal: str | None = None,
        entity: str | None = None,
        *,
        actor: Actor | None = None,
        vital: bool = False,
    ) -> int | None:
        if actor and actor != _usual_actor(kind, goal):
            body = {**body, "actor": str(actor)}
        return self._store.append(self._clock.wall(), kind, body, goal, entity, vital or kind is EntryKind.OWNER)

    def say(
        self, kind: EntryKind, text: str, goal: str | None = None, entity: str | None = None, actor: Actor | None = None
    ) -> None:
        """One sentence, for the journal and the log."""
        log.info("%s", printable(text[:MAX_TEXT]))
        self.write(kind, {"text": text[:MAX_TEXT]}, goal, entity, actor=actor)

    def did(self, actor: Actor, what: str, goal: str | None = None, entity: str | None = None) -> None:
        """Record an operation. `what` is the rest of a sentence that begins with the actor."""
        self.say(EntryKind.OWNER, f"{actor.title} {what}.", goal, entity, actor)

    def announce(
        self,
        milestone: Milestone,
        text: str,
        goal: str | None = None,
        urgent: bool = False,
        *,
        to: Sequence[str] = (),
        repeats: bool = False,
        test: bool = False,
    ) -> None:
        """A sentence that lifecycle observers also get, once it is on disk."""
        text = text[:MAX_TEXT]
        log.log(logging.DEBUG if milestone is Milestone.GOAL_ADDED else logging.INFO, "%s", printable(text))
        body: dict[str, Any] = {"milestone": milestone, "text": text, "urgent": urgent}
        body |= {key: value for key, value in (("to", list(to)), ("repeats", repeats), ("test", test)) if value}
        sequence = self.write(EntryKind.MILESTONE, body, goal, vital=urgent)
        self._store.commit(vital=urgent)
        if sequence is None:
            return
        for listener in self.listeners:
            listener(event_of(JournalEntry(sequence, self._clock.wall(), EntryKind.MILESTONE, goal, None, body)))

    def _tell_of_fault(self, fault: str | None) -> None:
        if fault is None:
            self.announce(Milestone.GOAL_RECOVERED, "The hub can write to its disk again, and keeps its goals.")
        else:
            still = " It only stops things, and serves latched goals." if fault == FULL else " It sends no command."
            self.announce(Milestone.WARNING, f"The hub cannot write to its store: {fault}.{still}", urgent=True)

    async def read(
        self,
        limit: int,
        *,
        after: int | None = None,
        before: int | None = None,
        since: float | None = None,
        until: float | None = None,
        kinds: Collection[EntryKind] = (),
        goals: Collection[str] = (),
        entities: Collection[str] = (),
        no_other_entity: bool = False,
        urgent: bool = False,
        alerts: bool = False,
    ) -> list[JournalEntry]:
        """The first entries `after` a sequence number, else the last ones; oldest first either way.

        With `goals` or `entities`, only those about one of them. `no_other_entity` leaves out what the goals did
        to others.
        """
        query = f"""
            SELECT sequence, at, kind, goal, entity, body FROM journal
            WHERE sequence > :after AND sequence < :before
              AND (:since IS NULL OR at >= :since) AND (:until IS NULL OR at <= :until)
              AND (:kinds = '[]' OR kind IN (SELECT value FROM json_each(:kinds)))
              AND (:goals = '[]' AND :entities = '[]'
                   OR goal IN (SELECT value FROM json_each(:goals)) AND (entity IS NULL OR NOT :no_other_entity)
                   OR entity IN (SELECT value FROM json_each(:entities)))
              AND (NOT :urgent OR json_extract(body, '$.urgent'))
              AND (NOT :alerts OR json_extract(body, '$.milestone') = 'alert')
            ORDER BY sequence {"DESC" if after is None else "ASC"} LIMIT :limit"""
        sets = {"kinds": kinds, "goals": goals, "entities": entities}
        values = {name: json.dumps(list(members)) for name, members in sets.items()}
        bounds = {"after": after or 0, "before": before or 2**63 - 1, "since": since, "until": until, "limit": limit}
        switches = {"no_other_entity": no_other_entity, "urgent": urgent, "alerts": alerts}
        async with self._store.reading() as reader:
            rows = await reader.execute_fetchall(query, values | bounds | switches)
        entries = (
            JournalEntry(n, at, kind, goal, entity, json.loads(body)) for n, at, kind, goal, entity, body in rows
        )
        return sorted(entries, key=lambda entry: entry.sequence)

    async def verify(self) -> tuple[int, ChainEnd]:
        """How many entries there are and where they end, if the chain is whole."""
        end = self._store.end
        async with self._store.reading() as reader:
            await reader.execute("BEGIN")  # one view of both, should a pruning come between
            marks = await reader.execute_fetchall("SELECT body FROM records WHERE kind = ?", (PRUNED,))
            link = start = next((ChainEnd(**json.loads(body)) for (body,) in marks), ChainEnd())
            cursor = await reader.execute("SELECT * FROM journal WHERE sequence <= ?", (end.sequence,))
            async for values in cursor:
                if not link.leads_to(row := JournalRow(*values)):
                    break
                link = ChainEnd.of(row)
        if link != end:
            raise Refusal(Cause.STORE_UNUSABLE, f"the journal's chain is broken at entry {link.sequence + 1}")
        return link.sequence - start.sequence, link

    async def prune(self, max_bytes: int = MAX_BYTES) -> None:
        """Past the cap, drop the oldest tenth, and keep the hash that the rest hangs from."""
        end = self._store.end.position
        if end - self._pruned.position <= max_bytes:
            return
        async with self._store.reading() as reader:
            query = "SELECT * FROM journal WHERE position >= ? ORDER BY sequence LIMIT 1"
            rows = await reader.execute_fetchall(query, (end - max_bytes * 9 // 10,))
        for values in rows:
            link = ChainEnd.of(JournalRow(*values))
            mark = json.dumps(asdict(link))
            self._store.execute("DELETE FROM journal WHERE sequence <= ?", [(link.sequence,)])
            self._store.execute("INSERT OR REPLACE INTO records VALUES (?, 'pruned', ?)", [(PRUNED, mark)])
            if await self._store.commit():
                self._pruned = link
