"""The journal, read as sentences."""

import asyncio

from hub.control.hub import Hub, Json
from hub.errors import Cause, Refusal
from hub.store.chain import Kind
from hub.store.journal import Entry

MAX_ENTRIES = 10_000
LONGEST_WAIT = 20.0
_LOOK_EVERY = 0.1
_RESULTS = {
    "measured": "it worked, as measured",
    "reported": "it worked, by the device's own word",
    "no_effect": "it had no effect",
    "unknown": "its effect is not known",
}


async def log(hub: Hub, limit: int = 50, after: int | None = None, wait: bool = False) -> Json:
    """The last entries, or the first ones `after` a sequence number. `wait` gives new ones a while to come."""
    if not 0 <= limit <= MAX_ENTRIES:
        raise Refusal(Cause.INVALID_VALUE, f"the log is read at most {MAX_ENTRIES} entries at a time")
    if not 0 <= (after or 0) < 2**63:
        raise Refusal(Cause.INVALID_VALUE, "no entry has that number")
    give_up_at = hub.clock.now() + LONGEST_WAIT
    while wait and hub.journal.last_sequence <= (after or 0) and hub.clock.now() < give_up_at:  # noqa: ASYNC110
        await asyncio.sleep(_LOOK_EVERY)
    end = hub.journal.last_sequence
    entries = await hub.journal.read(limit, after=after)
    return {"entries": [told(hub, each) for each in entries], "last": entries[-1].sequence if entries else end}


async def verify(hub: Hub) -> Json:
    count, end = await hub.journal.verify()
    return {"entries": count, "last": end.sequence, "hash": end.hash}


def told(hub: Hub, entry: Entry) -> Json:
    return {
        "sequence": entry.sequence,
        "at": hub.moment(entry.at),
        "kind": entry.kind,
        "goal": entry.goal,
        "actor": str(entry.actor),
        "device": entry.entity and hub.layout.name(entry.entity),
        "text": sentence(hub, entry),
        "body": entry.body,
    }


def sentence(hub: Hub, entry: Entry) -> str:
    body, text = entry.body, entry.body["text"]
    actor = entry.actor.title
    match entry.kind:
        case Kind.INTENT:
            return f"{actor} {text}{' (try ' + str(body['try']) + ')' if body['try'] > 1 else ''}."
        case Kind.SHADOW:
            return f"{actor} would {text}, but the hub only observes."
        case Kind.OUTCOME:
            return f"The command to {hub.layout.called(entry.entity or '')}: {result_of(entry)}."
        case Kind.STATUS:
            until = f", until {hub.time_of(body['until'], entry.at)}" if body["until"] else ""
            return f"{actor} is {body['status']}: {text}{until}."
        case Kind.MOVED:
            return f"{text[0].upper()}{text[1:]}."
    return str(text)


def result_of(outcome: Entry) -> str:
    detail = outcome.body["text"].removeprefix("the device says so").removeprefix("; ")
    partly = outcome.body["result"] == "no_effect" and outcome.body["receipt"] in ("partial", "cancelled")
    return ("it fell short" if partly else _RESULTS[outcome.body["result"]]) + (f" ({detail})" if detail else "")
