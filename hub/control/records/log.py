"""The journal, read as sentences."""

import asyncio
from collections.abc import Callable

from hub.control.goals import sentences
from hub.control.hub import Hub
from hub.control.records.log_filter import JournalFilter, kinds_of, select, subjects_of, times_of
from hub.control.results.records import LogEntry, LogPage, VerifiedLog
from hub.errors import Cause, Refusal
from hub.store.chain import EntryKind
from hub.store.journal import JournalEntry

MAX_ENTRIES = 10_000
MAX_SEARCH = 200
LONGEST_WAIT = 20.0
_LOOK_EVERY = 0.1


async def log(
    hub: Hub,
    limit: int = 50,
    after: int | None = None,
    wait: bool = False,
    *,
    before: int | None = None,
    kind: str | None = None,
    about: str | None = None,
    by: str = "",
    search: str = "",
    since: str | None = None,
    until: str | None = None,
    in_words: bool = False,
) -> LogPage:
    """The last entries, or the first ones `after` a sequence number. `wait` gives new ones a while to come.

    `about` is a goal, a room or a device. `by` is a person, a goal, `people` or `hub`. If there may be older entries
    that fit, `older` is the `before` that gives them. `in_words` adds a `sentence` in everyday words.
    """
    wanted = JournalFilter(kinds_of(kind), *await subjects_of(hub, about), by, search, *times_of(hub, since, until))
    return await read(hub, wanted, limit, after, before, wait, lambda entry: told(hub, entry, in_words=in_words))


async def read(
    hub: Hub,
    wanted: JournalFilter,
    limit: int,
    after: int | None,
    before: int | None,
    wait: bool,
    tell: Callable[[JournalEntry], LogEntry],
) -> LogPage:
    if not 0 <= limit <= MAX_ENTRIES:
        raise Refusal(Cause.INVALID_VALUE, f"the log is read at most {MAX_ENTRIES} entries at a time")
    if not all(0 <= (number or 0) < 2**63 for number in (after, before)):
        raise Refusal(Cause.INVALID_VALUE, "no entry has that number")
    if len(wanted.search) > MAX_SEARCH:
        raise Refusal(Cause.INVALID_VALUE, f"a search has at most {MAX_SEARCH} characters")
    give_up_at = hub.clock.now() + LONGEST_WAIT
    while wait and hub.journal.last_sequence <= (after or 0) and hub.clock.now() < give_up_at:  # noqa: ASYNC110
        await asyncio.sleep(_LOOK_EVERY)
    return await select(hub, wanted, limit, after, before, tell)


async def verify(hub: Hub) -> VerifiedLog:
    count, end = await hub.journal.verify()
    return {"entries": count, "last": end.sequence, "hash": end.hash}


def told(hub: Hub, entry: JournalEntry, *, in_words: bool = False) -> LogEntry:
    shown: LogEntry = {
        "sequence": entry.sequence,
        "at": hub.moment(entry.at),
        "kind": entry.kind,
        "goal": entry.goal,
        "actor": str(entry.actor),
        "device": entry.entity and hub.layout.name(entry.entity),
        "text": sentence(hub, entry),
        "body": entry.body,
    }
    if in_words:
        shown["sentence"] = sentences.of_entry(hub, entry)
    return shown


def sentence(hub: Hub, entry: JournalEntry) -> str:
    body = entry.body
    text = entry.body["text"]
    actor = entry.actor.title
    match entry.kind:
        case EntryKind.INTENT:
            return f"{actor} {text}{' (try ' + str(body['try']) + ')' if body['try'] > 1 else ''}."
        case EntryKind.SHADOW:
            return f"{actor} would {text}, but the hub only observes."
        case EntryKind.OUTCOME:
            return f"The command to {hub.layout.called(entry.entity or '')}: {sentences.result_of(entry)}."
        case EntryKind.STATUS:
            until = f", until {hub.time_of(body['until'], entry.at)}" if body["until"] else ""
            return f"{actor} is {body['status']}: {text}{until}."
        case EntryKind.MOVED:
            return f"{text[0].upper()}{text[1:]}."
    return str(text)
