"""What Homey holds of one device, and what each value in it is worth as evidence.

Homey is a cache in front of the device. A value is the device's word, as of its `lastUpdated`, unless:

- it was there when the hub first looked: then it is replayed;
- the hub has just written it: then it is Homey's echo, and only inferred. The driver ends that by reporting it
  under another transaction id. Failing that, it becomes replayed once it has stood for `ECHO_SECONDS`.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from engine_sdk import EvidenceGrade, ObservationV1, Value, colour
from engine_sdk.properties import TEXT
from integrations.homey.parts import CapabilitySource, HomeyPart, parts_of
from integrations.wire.errors import SHAPE_ERRORS, text_of

ECHO_SECONDS = 10.0
ROUNDING = 0.011
LAST_SEEN = "last_seen"


@dataclass(frozen=True, slots=True)
class ReplyTime:
    """When a reply came, on both clocks."""

    now: float
    homey_time: float
    """POSIX seconds by Homey's clock, or a little later."""

    def instant_of(self, stamp: object, earliest: float) -> float:
        try:
            posix = stamp / 1000 if isinstance(stamp, int | float) else datetime.fromisoformat(str(stamp)).timestamp()
            return max(earliest, self.now - max(self.homey_time - posix, 0))
        except (ValueError, OverflowError):
            return earliest if earliest > -math.inf else self.now


@dataclass(frozen=True, slots=True)
class _Echo:
    """The values that the hub has just written to one capability."""

    values: tuple[Value, ...]
    until: float

    def fits(self, value: object) -> bool:
        near = (
            abs(value - other) <= ROUNDING for other in self.values if type(value) is float and type(other) is float
        )
        return value in self.values or any(near)


class DeviceCopy:
    """The hub's copy of one Homey device. It turns each reply about that device into observations."""

    def __init__(self) -> None:
        self.parts: dict[str, HomeyPart] = {}
        """By entity."""
        self.values: dict[str, tuple[Any, Any]] = {}
        """By capability, its value and when that was last updated."""
        self.shape: object = None
        self.colour_asked: str | None = None
        self.unavailable_because = ""
        self._read_at = -math.inf
        self._hinted_at: dict[str, float] = {}
        self._echoes: dict[str, _Echo] = {}

    def reshape(self, raw: Mapping[str, Any], area: str | None) -> bool:
        """Make its parts anew if its name, area, class or capabilities have changed. Returns whether it did."""
        capabilities = raw.get("capabilitiesObj") or {}
        seen = raw.get("lastSeenAt") is not None
        shape = (raw.get("name"), area, raw.get("class"), raw.get("virtualClass"), seen, *capabilities)
        if shape == self.shape:
            return False
        parts = parts_of(raw, area)
        if seen and parts and not any(part.writes for part in parts):
            parts.append(_last_seen(parts[0], raw["id"]))
        for part in (part for part in parts if part.entity.id not in self.parts or self._differs(part)):
            for source in part.sources:
                self.values.pop(source.capabilities[0], None)  # so that a new part gets what Homey holds
        self.parts = {part.entity.id: part for part in parts}
        self.shape = shape
        return True

    def _differs(self, part: HomeyPart) -> bool:
        return part.entity.properties != self.parts[part.entity.id].entity.properties

    def writing(self, values: Mapping[str, Value]) -> None:
        """Expect echoes of these values. Call it before the first is sent, since one write may move the others."""
        for id, value in values.items():
            earlier = self._echoes[id].values[-8:] if id in self._echoes else ()
            self._echoes[id] = _Echo((*earlier, value), math.inf)

    def wrote(self, ids: Iterable[str], now: float) -> None:
        for id in self._echoes.keys() & ids:
            self._echoes[id] = replace(self._echoes[id], until=now + ECHO_SECONDS)

    def hinted(self, id: str, value: object, ours: bool, now: float) -> None:
        if id not in self.values:
            return
        self._hinted_at[id] = now
        if not ours and (echo := self._echoes.get(id)) and replace(echo, values=echo.values[-1:]).fits(value):
            del self._echoes[id]
            self.values[id] = None, None  # so that it is news even with the date of the echo

    def take(self, raw: Mapping[str, Any], asked_at: float, moment: ReplyTime) -> list[ObservationV1]:
        """The observations of all that is new in a reply."""
        capabilities = raw.get("capabilitiesObj") or {}
        values = {
            id: (capability.get("value"), capability.get("lastUpdated"))
            for id, capability in capabilities.items()
            if capability
        }
        values[LAST_SEEN] = (seen := raw.get("lastSeenAt")), seen
        before = self.values
        earliest = self._read_at
        self._read_at = asked_at
        if values == before and not self._echoes:
            return []
        self.values = values
        stood = {id for id, echo in self._echoes.items() if echo.until <= moment.now}
        news = {id for id, value in values.items() if value != before.get(id)}
        cached = {id for id in stood if id in values and self._echoes.pop(id).fits(values[id][0])}
        cached |= news - before.keys()
        observations = []
        for part in self.parts.values():
            for source in part.sources:
                if touched := [id for id in source.capabilities if id in news or id in cached]:
                    replayed = all(id in cached for id in touched)
                    since = -math.inf if replayed else max(earliest, self._hinted_at.get(touched[0], earliest))
                    at = moment.instant_of(values[touched[0]][1], since)
                    observations.append(self._observation(part, source, at, replayed))
        self._hinted_at = {id: at for id, at in self._hinted_at.items() if at >= asked_at}
        return observations

    def _observation(self, part: HomeyPart, source: CapabilitySource, at: float, replayed: bool) -> ObservationV1:
        values = [self.values[id][0] for id in source.capabilities]
        try:
            value = source.convert(*values)
        except SHAPE_ERRORS:
            value = None
        asked = self.colour_asked
        if source.property == "color" and asked and isinstance(value, str) and colour.resembles(value, asked, "hs"):
            value = asked
        echoed = any(id in self._echoes and self._echoes[id].fits(self.values[id][0]) for id in source.capabilities)
        grade = EvidenceGrade.INFERRED if echoed or source.approximated else EvidenceGrade.OBSERVED
        return ObservationV1(part.entity.id, source.property, value, at, grade, replayed)


def _last_seen(sibling: HomeyPart, device_id: str) -> HomeyPart:
    """A sensor's check-ins keep its readings from going stale, without making any of them younger."""
    entity = replace(
        sibling.entity,
        id=f"{sibling.entity.target_id}:{device_id}#{LAST_SEEN}",
        entity_type="sensor",
        name=LAST_SEEN,
        properties={LAST_SEEN: TEXT},
        families=(),
        origin=f"{device_id}#lastSeenAt",
        diagnostic=True,
        silent_after=0,
    )
    return HomeyPart(entity, (CapabilitySource(LAST_SEEN, (LAST_SEEN,), text_of),))
