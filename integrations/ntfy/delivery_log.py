"""What was delivered and how much may still be sent, kept across restarts."""

import contextlib
import json
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from engine_sdk import LifecycleEventV1, artifact_sha256

MAX_REMEMBERED = 1000

_log = logging.getLogger(__name__)


class Delivery(NamedTuple):
    """An event on its way to one topic."""

    event: LifecycleEventV1
    address: str
    """The topic, or nothing for the house's own."""


class Allowance:
    """A token bucket. A clock that steps back adds nothing to it."""

    def __init__(self, burst: int, seconds_each: float, time: Callable[[], float]) -> None:
        self._burst = burst
        self._seconds_each = seconds_each
        self._time = time
        self.level = float(burst)
        self.at = time()

    def left(self) -> float:
        now = self._time()
        self.level = min(self.level + max(now - self.at, 0) / self._seconds_each, self._burst)
        self.at = now
        return self.level

    def seconds_until(self, level: float) -> float:
        return max(level - self.left(), 0) * self._seconds_each

    def spend(self, floor: float = 0) -> None:
        self.level = max(self.left() - 1, floor)


class DeliveryLog:
    """Remembers which events have been delivered, and what is left of each allowance.

    If its file is lost, a message may be repeated but none is lost. So a fault of the disk stops nothing.
    """

    def __init__(self, file: Path, allowances: Mapping[str, Allowance]) -> None:
        self._file = file
        self._allowances = allowances
        self._delivered: dict[str, None] = {}  # the most recently seen last
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            saved = json.loads(file.read_bytes())
            self._delivered = dict.fromkeys(saved["delivered"])
            for name, allowance in allowances.items():
                allowance.level, allowance.at = map(float, saved["allowances"][name])

    def undelivered(self, deliveries: Sequence[Delivery]) -> list[Delivery]:
        marks = [_mark(delivery) for delivery in deliveries]
        self._remember([mark for mark in marks if mark in self._delivered])  # so that these are forgotten last
        for mark in list(self._delivered)[: -max(MAX_REMEMBERED, len(deliveries))]:
            del self._delivered[mark]
        return [delivery for delivery, mark in zip(deliveries, marks, strict=True) if mark not in self._delivered]

    def record(self, deliveries: Iterable[Delivery]) -> None:
        """One message has delivered these."""
        self._remember(map(_mark, deliveries))
        allowances = {name: (allowance.level, allowance.at) for name, allowance in self._allowances.items()}
        saved = {"delivered": list(self._delivered), "allowances": allowances}
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            draft = self._file.with_suffix(".new")
            draft.write_text(json.dumps(saved))
            draft.replace(self._file)
        except OSError as error:
            _log.warning("A restart may repeat a notification, since its delivery could not be noted: %s", error)

    def _remember(self, marks: Iterable[str]) -> None:
        for mark in marks:
            self._delivered.pop(mark, None)
            self._delivered[mark] = None


def _mark(delivery: Delivery) -> str:
    """Identifies a delivery. The sequence number alone would not, as a hub restored from a backup uses it again."""
    event = delivery.event
    return f"{event.sequence}:{artifact_sha256([round(event.at), event.text, *filter(None, [delivery.address])])[:8]}"
