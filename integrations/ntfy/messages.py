"""Which messages a batch of milestones becomes. Pure."""

import json
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from engine_sdk import LifecycleEventV1, Milestone

# ntfy makes an attachment of a message over 4,096 bytes, and older servers read no more JSON than that in all.
MAX_TEXT_BYTES = 3400
MAX_TITLE_BYTES = 400
MAX_DIGEST_LINE_BYTES = 300
MAX_SEPARATE_ALERTS = 10
MAX_SEPARATE_MILESTONES = 3


class Priority(IntEnum):
    """A message's priority, on ntfy's scale."""

    MILESTONE = 3
    ALERT = 4
    URGENT = 5


class NtfyMessage(NamedTuple):
    priority: Priority
    title: str
    text: str
    events: Sequence[LifecycleEventV1]


_NEEDS_OWNER = {Milestone.APPROVAL_PENDING, Milestone.WARNING, Milestone.ATTEMPT_AMBIGUOUS, Milestone.MANDATE_EXPIRING}
_LABELS = {
    Milestone.APPROVAL_PENDING: "awaiting approval",
    Milestone.WARNING: "warned of",
    Milestone.ATTEMPT_AMBIGUOUS: "in doubt",
    Milestone.MANDATE_EXPIRING: "expiring",
    Milestone.GOAL_DEGRADED: "degraded",
    Milestone.GOAL_UNCERTAIN: "without evidence",
    Milestone.GOAL_RECOVERED: "recovered",
    Milestone.GOAL_ADDED: "added",
    Milestone.CANDIDATE_READY: "offered",
    Milestone.CANDIDATE_CREATED: "noticed",
    Milestone.CANDIDATE_PROMOTED: "learned",
    Milestone.ROUTINE_ACTIVATED: "taken over",
    Milestone.MODEL_PROPOSAL: "proposed by the model",
}


def compose(events: Sequence[LifecycleEventV1], spare_alerts: int, spare_milestones: int) -> list[NtfyMessage]:
    """Return the messages in the order to send them.

    Ordinary events are merged if they are many, or more than can be spared.
    """
    tests = [event for event in events if event.test]
    alerts = [event for event in events if not (event.urgent or event.test) and event.kind is Milestone.ALERT]
    milestones = [event for event in events if not event.urgent and event.kind is not Milestone.ALERT]
    messages = _alerts([event for event in events if event.urgent], Priority.URGENT)
    singles = _alerts(alerts, Priority.ALERT)
    messages += singles if len(singles) <= max(min(MAX_SEPARATE_ALERTS, spare_alerts), 1) else _bundles(singles)
    if tests:
        messages.append(_single(tests[-1], Priority.ALERT)._replace(events=tests))
    if len(milestones) <= max(min(MAX_SEPARATE_MILESTONES, spare_milestones - len(messages)), 1):
        return messages + [_single(milestone, Priority.MILESTONE) for milestone in milestones]
    return [*messages, _digest(milestones)]


def _alerts(events: Sequence[LifecycleEventV1], priority: Priority) -> list[NtfyMessage]:
    """One message each, but of a goal's repeats that have piled up only the last."""
    repeats: dict[str | None, list[LifecycleEventV1]] = {}
    for event in (event for event in events if event.repeats):
        repeats.setdefault(event.goal_id, []).append(event)
    latest = [_single(pile[-1], priority)._replace(events=pile) for pile in repeats.values()]
    return [*(_single(event, priority) for event in events if not event.repeats), *latest]


def _single(event: LifecycleEventV1, priority: Priority) -> NtfyMessage:
    return NtfyMessage(priority, _cut(event.goal_id or "Engine Hub", MAX_TITLE_BYTES), _cut(event.text), [event])


def _bundles(alerts: Sequence[NtfyMessage]) -> Iterator[NtfyMessage]:
    """Bundle alerts into as many messages as it takes to keep every word."""
    while alerts:
        lines = [alert.text for alert in alerts]
        count = max(_fitting(lines, MAX_TEXT_BYTES), 1)
        events = [event for alert in alerts[:count] for event in alert.events]
        yield NtfyMessage(Priority.ALERT, "Alerts", "\n".join(lines[:count]), events)
        alerts = alerts[count:]


def _digest(events: Sequence[LifecycleEventV1]) -> NtfyMessage:
    counts = Counter(event.kind for event in events)
    title = ", ".join(f"{counts[kind]} {label}" for kind, label in _LABELS.items() if counts[kind])
    ordered = sorted(events, key=lambda event: event.kind not in _NEEDS_OWNER)  # what does not fit is cut from the end
    lines = [_cut(event.text, MAX_DIGEST_LINE_BYTES) for event in ordered]
    shown = _fitting(lines, MAX_TEXT_BYTES - 100)
    rest = [f"… and {len(lines) - shown} more: see engine log."] if shown < len(lines) else []
    return NtfyMessage(Priority.MILESTONE, title or "Engine Hub", "\n".join(lines[:shown] + rest), events)


def encode(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode(errors="replace")


def _fitting(lines: Sequence[str], limit: int) -> int:
    return bisect_right(range(len(lines)), limit, key=lambda last: len(encode("\n".join(lines[: last + 1]))))


def _cut(text: str, limit: int = MAX_TEXT_BYTES) -> str:
    if len(encode(text)) <= limit:
        return text
    return text[: bisect_right(range(limit), limit, key=lambda last: len(encode(text[: last + 1] + "…")))] + "…"
