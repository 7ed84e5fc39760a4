"""Adds up each stream's items, once each, behind a cursor that survives a restart.

A total and its cursor are one record. An old record is therefore as good as a new one for as long as the source
can repeat what came after it, and so it is written only along with the history, and at a gap.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from engine_sdk import (
    ContractError,
    InvocationModeV2,
    Milestone,
    ObservationV1,
    ReadingKey,
    TargetObservationV2,
    WorldProvider,
)
from engine_sdk.stream import StreamCursor, Streamer, StreamSpan
from hub.plugins.hosted import HostedPlugin
from hub.store.journal import Journal
from hub.store.store import Store
from hub.world.layout import Layout

KIND = "stream"
MAX_SPANS = 10_000  # in one answer
MAX_STREAMS = 1_000  # of one target
GAPS_APART = 900.0  # a source that keeps losing count is announced, and written for, no more often than this


@dataclass(frozen=True, slots=True)
class StreamTotal:
    """What a stream has added up to, and how far it has been read."""

    target_id: str
    reading: ReadingKey
    cursor: StreamCursor
    total: float = 0
    gaps: int = 0


def advance(stream_total: StreamTotal, span: StreamSpan) -> tuple[StreamTotal, str | None]:
    """Add a span to a stream's total. Return the new total, and what is missing before the span."""
    cursor = stream_total.cursor
    gap = None
    if not (0 <= span.start <= span.end and math.isfinite(span.amount)):
        raise ContractError(f"a span from {span.start} to {span.end} that adds {span.amount} cannot be")
    if span.epoch != cursor.epoch:
        gap = "its source began counting anew, so an unknown number of items may be missing"
    elif span.end <= cursor.position:
        return stream_total, None
    elif span.start < cursor.position:
        raise ContractError(f"the span from {span.start} to {span.end} straddles the cursor at {cursor.position}")
    elif missing := span.start - cursor.position:
        gap = f"{missing} items are missing" if missing > 1 else "1 item is missing"
    after = StreamCursor(span.epoch, span.end)
    return replace(
        stream_total, cursor=after, total=stream_total.total + span.amount, gaps=stream_total.gaps + bool(gap)
    ), gap


class Streams:
    """Keeps the total of each stream that a provider offers."""

    def __init__(self, stored: Mapping[str, StreamTotal], store: Store, journal: Journal, layout: Layout) -> None:
        self._store = store
        self._journal = journal
        self._layout = layout
        self._targets: dict[str, dict[ReadingKey, StreamTotal]] = {}
        self._unwritten: dict[ReadingKey, StreamTotal] = {}
        self._announced_at: dict[tuple[str, ReadingKey], float] = {}
        for stream_total in stored.values():
            self.of(stream_total.target_id)[stream_total.reading] = stream_total

    def of(self, target_id: str) -> dict[ReadingKey, StreamTotal]:
        return self._targets.setdefault(target_id, {})

    def around(self, hosted: HostedPlugin, provider: WorldProvider) -> WorldProvider:
        """Wrap a provider so that the totals of its streams are among its readings."""
        declared = any(
            family.invocation_mode is InvocationModeV2.STREAM for family in hosted.manifest.capability_families
        )
        return _Streaming(provider, provider, self) if declared and isinstance(provider, Streamer) else provider

    def take(self, target_id: str, spans: Sequence[StreamSpan]) -> list[ObservationV1]:
        totals = self.of(target_id)
        heard = list[ObservationV1]()
        if len(spans) > MAX_SPANS:
            raise ContractError(f"it gave more than {MAX_SPANS} spans at once")
        for span in spans:
            key = span.reading
            known = totals.get(span.reading)
            if known is None and len(totals) >= MAX_STREAMS:
                raise ContractError(f"it has more than {MAX_STREAMS} streams")
            stream_total, gap = advance(
                known or StreamTotal(target_id, key, StreamCursor(span.epoch, span.start)), span
            )
            if stream_total != known:
                totals[key] = self._unwritten[key] = stream_total
            if known is None:  # otherwise a gap after a crash would look like the stream's beginning
                self._write_now()
            elif gap:
                self._announce(stream_total, gap, span.observed_at)
            heard.append(ObservationV1(*key, round(stream_total.total, 6), span.observed_at))
            heard.append(ObservationV1(key[0], f"{key[1]}_gaps", stream_total.gaps, span.observed_at))
        return heard

    def flush(self) -> None:
        """Hand the store the tallies that have moved."""
        for (entity_id, name), stream_total in self._unwritten.items():
            self._store.put(KIND, f"{stream_total.target_id} {entity_id} {name}", stream_total)
        self._unwritten.clear()

    def _write_now(self) -> None:
        self.flush()
        self._store.commit()

    def _announce(self, stream_total: StreamTotal, gap: str, at: float) -> None:
        key = stream_total.target_id, stream_total.reading
        if at >= self._announced_at.get(key, -math.inf) + GAPS_APART:
            self._announced_at[key] = at
            name = self._layout.reading_name(stream_total.reading)
            self._journal.announce(Milestone.WARNING, f"{name} has a gap: {gap}.", None)
            self._write_now()


class _Streaming:
    def __init__(self, provider: WorldProvider, source: Streamer, streams: Streams) -> None:
        self._provider = provider
        self._source = source
        self._streams = streams
        self.id = provider.id
        self.plugin_id = provider.plugin_id
        self.target_id = provider.target_id
        self.poll_interval_seconds = provider.poll_interval_seconds
        self.freshness_seconds = provider.freshness_seconds

    def subscribe(self, wake: Callable[[], None]) -> Callable[[], None] | None:
        return self._provider.subscribe(wake)

    async def observe(self, since: int | None) -> TargetObservationV2:
        # The streams first: then the observation describes every entity that they speak of.
        cursors = {key: stream_total.cursor for key, stream_total in self._streams.of(self.target_id).items()}
        spans = await self._source.read_streams(cursors)
        observed = await self._provider.observe(since)
        return replace(observed, observations=(*observed.observations, *self._streams.take(self.target_id, spans)))
