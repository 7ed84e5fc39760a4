"""What waits to be written to each client, within one memory budget for all of them."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

MAX_UNSENT_BYTES = 32 * 2**20
WRITE_BYTES = 2**14  # the most that is handed to a transport at once, as it copies what it cannot send
STEPS_PER_TURN = 100  # so that a crowd of readers cannot starve the rest of the loop
_ENTRY_BYTES = 256  # what Python needs to keep one entry


class _Entry(NamedTuple):
    parts: Iterator[bytes | memoryview]
    own_bytes: int
    payload: bytes


class MemoryBudget:
    """A payload that waits for several clients is in memory once, and counts once."""

    def __init__(self) -> None:
        self.used = 0
        self.outboxes: set[Outbox] = set()
        self._holders: dict[int, int] = {}

    def hold(self, entry: _Entry) -> None:
        holders = self._holders.get(id(entry.payload), 0)
        self._holders[id(entry.payload)] = holders + 1
        self.used += entry.own_bytes + (0 if holders else len(entry.payload))
        while self.used > MAX_UNSENT_BYTES:
            slowest = max(self.outboxes, key=lambda outbox: outbox.backlog)
            slowest.overflow()

    def release(self, entry: _Entry) -> None:
        holders = self._holders.pop(id(entry.payload)) - 1
        if holders:
            self._holders[id(entry.payload)] = holders
        self.used -= entry.own_bytes + (0 if holders else len(entry.payload))


class Outbox:
    """Writes in the order in which it was given things. `on_overflow` is called if it is closed to save memory."""

    def __init__(self, transport: asyncio.Transport, budget: MemoryBudget, on_overflow: Callable[[], None]) -> None:
        self.backlog = 0
        self._transport = transport
        self._budget = budget
        self._on_overflow = on_overflow
        self._entries: deque[_Entry] = deque()
        self._paused = self._closed = False
        self._next_turn: asyncio.Handle | None = None
        transport.set_write_buffer_limits(WRITE_BYTES)
        budget.outboxes.add(self)

    def send(self, head: bytes, payload: bytes = b"") -> None:
        if self._entries or self._paused or len(head) + len(payload) > WRITE_BYTES:
            self._queue(_Entry(in_parts(head, payload), _ENTRY_BYTES + len(head), payload))
        elif not self._closed and not self._transport.is_closing():
            self._transport.write(head + payload)

    def send_lazily(self, parts: Iterator[bytes | memoryview], cost: int) -> None:
        """The parts are made only as the client reads. `cost` is the memory that they take until then."""
        self._queue(_Entry(parts, _ENTRY_BYTES + cost, b""))

    def pause(self) -> None:
        self._paused = True

    def resume(self) -> None:
        self._paused = False
        self._write_soon()

    def overflow(self) -> None:
        self.close()
        self._on_overflow()

    def close(self, last_packet: bytes = b"") -> None:
        """Forget what waits. The last packet is sent only if it cannot land in the middle of another."""
        if last_packet and not self._entries and not self._transport.is_closing():
            self._transport.write(last_packet)
        self._closed = True
        self._budget.outboxes.discard(self)
        while self._entries:
            self._drop_first()
        self._transport.abort()

    def _queue(self, entry: _Entry) -> None:
        if not self._closed:
            self._entries.append(entry)
            self.backlog += entry.own_bytes + len(entry.payload)
            self._budget.hold(entry)
            self._write_soon()

    def _drop_first(self) -> None:
        entry = self._entries.popleft()
        self.backlog -= entry.own_bytes + len(entry.payload)
        self._budget.release(entry)

    def _write_soon(self) -> None:
        if self._entries and not self._paused and not self._next_turn:
            self._next_turn = asyncio.get_running_loop().call_soon(self._write)

    def _write(self) -> None:
        self._next_turn = None
        # What piled up behind a slow spell is sent faster than it comes, or the client could never catch up.
        steps = STEPS_PER_TURN + 3 * min(len(self._entries), 100 * STEPS_PER_TURN)
        batch = bytearray()
        while steps and self._entries and not self._paused and not self._transport.is_closing():
            steps -= 1
            if (part := next(self._entries[0].parts, None)) is None:
                self._drop_first()
            else:
                batch += part
            if batch and (len(batch) >= WRITE_BYTES or not steps or not self._entries):
                self._transport.write(batch)
                batch = bytearray()
        if not self._transport.is_closing():
            self._write_soon()


def in_parts(head: bytes, payload: bytes) -> Iterator[bytes | memoryview]:
    for whole in head, payload:
        for start in range(0, len(whole), WRITE_BYTES):
            yield memoryview(whole)[start : start + WRITE_BYTES]
