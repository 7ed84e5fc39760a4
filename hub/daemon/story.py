"""The journal as a story: what happens in the simulated house, and what the hub makes of it."""

from hub.control.results.records import LogEntry
from hub.store.chain import EntryKind

_HOUSE = "simulator: "


def line_of(entry: LogEntry) -> str | None:
    """Return the line that tells of a journal entry, or None if the entry would only clutter the story."""
    kind = entry["kind"]
    text = entry["text"]
    body = entry["body"]
    routine = kind == EntryKind.STATUS and body["status"] in ("active", "monitoring") and not body["until"]
    if routine or kind == EntryKind.OWNER or body.get("milestone") == "goal_added":
        return None
    who = "house" if text.startswith(_HOUSE) else "alert" if kind == EntryKind.MILESTONE else "hub"
    return f"{entry['at'][11:19]}  {who:<5}  {text.removeprefix(_HOUSE)}"
