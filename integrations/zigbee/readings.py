"""Tells a device's own word from zha's guesses, and reports only the word.

zha and its quirks write what they expect into the same cache, with the same events, as what a device says. They do so
only while they carry out a command. So a command runs inside `guessing()`, and what changes in there is passed over.
"""

import asyncio
import contextlib
import contextvars
import functools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from zha.const import STATE_CHANGED
from zhaquirks import LocalDataCluster

from engine_sdk import Clock, EvidenceGrade, Mirror, ObservationV1, ReadingKey, Value
from integrations.wire.errors import SHAPE_ERRORS
from integrations.zigbee.catalog import LINK_QUALITY, SIGNAL, DescribedPart
from integrations.zigbee.part import AttributeSource, ZigbeeProperty

LINK_REPORT_SECONDS = 300.0  # its quality differs with every frame
_REPORTED = "attribute_report"
_READ = "attribute_read"
_UPDATED = "attribute_updated"
_PASSING = ("motion", "occupancy", "vibration")

_is_guessing = contextvars.ContextVar("is_guessing", default=False)


@contextlib.contextmanager
def guessing() -> Iterator[None]:
    """Mark updates within the block as zha's guesses, also those from tasks and timers that start inside it."""
    token = _is_guessing.set(True)
    try:
        yield
    finally:
        _is_guessing.reset(token)


def can_be_asked(source: AttributeSource) -> bool:
    """A quirk's own cluster answers from its cache, and not from the device."""
    cluster = source.cluster
    is_real = cluster.is_server and not isinstance(cluster, LocalDataCluster)
    return is_real and not cluster.is_attribute_unsupported(source.attribute)


class Readings:
    """Reports the readings of one device, leaving out what zha has only guessed."""

    def __init__(self, described: Sequence[DescribedPart], mirror: Mirror, clock: Clock) -> None:
        self._mirror = mirror
        self._clock = clock
        self._readings: dict[ReadingKey, ZigbeeProperty] = {}
        self._commanded = {item.entity.id for item in described if item.entity.families}
        self._resting_on: defaultdict[AttributeSource, list[ReadingKey]] = defaultdict(list)
        self._link: list[ReadingKey] = []
        self._link_due_at = 0.0
        self._reported: set[ReadingKey] = set()
        self._pending: dict[ReadingKey, Value] = {}
        """The values in one frame. They are reported together, as half of a new colour is no colour."""
        self._flush_soon: asyncio.Handle | None = None
        self._subscriptions = contextlib.ExitStack()
        for item in described:
            for name, reading in item.part.readings.items():
                if not reading.spec.event:
                    self._follow((item.entity.id, name), reading, item)
        self._said = {source: source.cluster.get(source.attribute) for source in self._resting_on}
        for cluster in {source.cluster for source in self._resting_on}:
            for event in (
                (_REPORTED, _UPDATED) if isinstance(cluster, LocalDataCluster) else (_REPORTED, _UPDATED, _READ)
            ):
                self._subscriptions.callback(cluster.on_event(event, functools.partial(self._take, cluster)))

    def close(self) -> None:
        self._flush()
        self._subscriptions.close()

    def frame_arrives(self) -> None:
        """Call it just before zigpy handles a frame of the device."""
        _is_guessing.set(False)  # a radio library may read in a task that a command happened to start
        self._flush()
        if self._clock.now() >= self._link_due_at:
            self._link_due_at = self._clock.now() + LINK_REPORT_SECONDS
            asyncio.get_running_loop().call_soon(self._report_link)

    def replay(self, age: float, may_hold_guesses: bool) -> None:
        """Report what zigpy has kept of the readings that have not been heard yet."""
        self._flush()
        at = self._clock.now() - age
        for key, reading in self._readings.items():
            if key in self._reported:
                continue
            value = self._value(key)
            grade = reading.grade
            if may_hold_guesses and value and key[1] in _PASSING:  # the timer that would have ended it is gone
                value = None
            if may_hold_guesses and reading.sources and key[0] in self._commanded:
                grade = EvidenceGrade.INFERRED
            self._report(key, value, at, grade, replayed=True)

    def forget_older(self, entity_ids: Iterable[str], instant: float) -> None:
        """Make unknown what these have not said since then."""
        self._flush()
        ids = set(entity_ids)
        for key in (key for key, reading in self._readings.items() if key[0] in ids and reading.sources):
            latest = self._mirror.latest(*key)
            if latest is None or latest.observed_at < instant:
                self._report(key, None, self._clock.now(), EvidenceGrade.UNKNOWN)

    def _follow(self, key: ReadingKey, reading: ZigbeeProperty, described: DescribedPart) -> None:
        self._readings[key] = reading
        for source in reading.sources:
            self._resting_on[source].append(key)
        if described.entity.name in (LINK_QUALITY, SIGNAL):
            self._link.append(key)
        elif not reading.sources:
            self._subscriptions.callback(described.theirs.on_event(STATE_CHANGED, functools.partial(self._copy, key)))

    def _take(self, cluster: Any, event: Any) -> None:
        source = AttributeSource(cluster, event.attribute_name)
        if source in self._resting_on and not _is_guessing.get():
            self._said[source] = event.value
            self._pending |= {key: self._value(key) for key in self._resting_on[source]}
            self._flush_soon = self._flush_soon or asyncio.get_running_loop().call_soon(self._flush)

    def _copy(self, key: ReadingKey, event: Any) -> None:
        if event.state_diff.keys() - {"available"}:
            self._report(key, self._value(key), self._clock.now(), self._readings[key].grade)

    def _report_link(self) -> None:
        for key in self._link:
            self._report(key, self._value(key), self._clock.now(), EvidenceGrade.OBSERVED)

    def _flush(self) -> None:
        pending = self._pending
        self._pending = {}
        self._flush_soon = None
        for key, value in pending.items():
            self._report(key, value, self._clock.now(), self._readings[key].grade)

    def _value(self, key: ReadingKey) -> Value:
        reading = self._readings[key]
        said = [self._said[source] for source in reading.sources]
        if said and all(value is None for value in said):
            return None
        try:
            value = reading.value(*said)
        except SHAPE_ERRORS:  # the device said something that its own kind does not allow
            return None
        return _plain(value)

    def _report(self, key: ReadingKey, value: Value, at: float, grade: EvidenceGrade, replayed: bool = False) -> None:
        self._reported.add(key)
        grade = EvidenceGrade.UNKNOWN if value is None else grade
        self._mirror.report(ObservationV1(*key, value, at, grade, replayed))


def _plain(value: Value) -> Value:
    """Return the value as a plain Python type, without the type that zigpy gave it."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value if value is None or isinstance(value, bool) else int(value) if isinstance(value, int) else str(value)
