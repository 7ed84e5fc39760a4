"""The hub's end of the conversation with one controller, over any line that carries bytes.

One request is under way at a time. It is sent again, under the same number, until it is answered; the controller
runs each number once. A request that is never answered ends the session, and is never sent in another.
"""

import asyncio
import contextlib
import logging
import secrets
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, NoReturn, Protocol

from firmware_bridge.frames import Deframer, Noise, frame
from firmware_bridge.messages import (
    Channel,
    Code,
    Describe,
    Heard,
    Hello,
    Job,
    ProtocolError,
    Renew,
    Report,
    Request,
    Result,
    State,
    Stop,
    Welcome,
    decode,
    encode,
)

RESEND_AFTER = 0.15
GIVE_UP_AFTER = 3.0
HELLO_WAITS = (0.25, 0.25, 0.5, 0.5, 0.5, 1.0, 2.0)  # opening the port resets an Uno, which is then deaf for a second
RENEW_EVERY = 2.0
RENEWALS_PER_LEASE = 4
LEAST_RENEWAL = 0.1
MAX_BYTES_PER_SECOND = 32_768  # three times what 115,200 baud carries; the rest is dropped
SESSIONS_APART = 1.0
TRAFFIC_KEPT = 500

_log = logging.getLogger(__name__)


class LinkLost(ConnectionError):
    """The text says why, in words for the owner."""


class LinkListener(Protocol):
    def met(self, welcome: Welcome, channels: tuple[Channel, ...]) -> None:
        """A session has begun. The channels' states follow."""

    def heard(self, state: State) -> None: ...

    def lost(self, why: str) -> None:
        """There is no session. Called again for as long as that lasts."""


class TracedMessage(NamedTuple):
    number: int
    at: float
    """On the event loop's clock."""
    what: Request | Report | Noise | ProtocolError


@dataclass(slots=True)
class LinkCounters:
    frames: int = 0
    noise: int = 0
    resent: int = 0
    sessions: int = 0


def _failed(error: Exception) -> str:
    """A fault of the hub's own must end the session, or the last readings would pass for current ones."""
    _log.error("What a controller said could not be taken in", exc_info=error)
    return f"the hub could not take in what it said ({error!r})"


class ControllerLink:
    """A line calls `serve` for as long as it is open, and `receive` with whatever it reads."""

    def __init__(self, listener: LinkListener, lease_ms: int) -> None:
        self.channels: tuple[Channel, ...] = ()
        self.up = False
        self.counts = LinkCounters()
        self.round_trip: float | None = None
        self.traffic: deque[TracedMessage] = deque(maxlen=TRAFFIC_KEPT)
        self._listener = listener
        self._lease_ms = lease_ms
        self._loop = asyncio.get_running_loop()
        self._deframer = Deframer()
        self._write: Callable[[bytes], None] = lambda data: None
        self._turn = asyncio.Lock()
        self._session = self._sequence = 0
        self._reported: int | None = None
        self._boot: int | None = None
        self._awaited: tuple[Request, int, asyncio.Future[Heard | None]] | None = None
        self._ended: asyncio.Future[str] = self._loop.create_future()
        self._trouble: str | None = None
        self._garbled = False
        self._second = 0
        self._received = 0

    def lease_for(self, channel: Channel) -> int:
        return min(self._lease_ms, channel.max_lease_ms)

    async def serve(self, write: Callable[[bytes], None]) -> None:
        """Keep a session up until cancelled. `write` must neither wait nor queue: it may drop."""
        self._write = write
        try:
            while True:
                began = self._loop.time()
                try:
                    await self._converse()
                except LinkLost as lost:
                    why = str(lost)
                except Exception as error:
                    why = _failed(error)
                self._end(why)
                self._listener.lost(why)
                await asyncio.sleep(began + SESSIONS_APART - self._loop.time())
        finally:
            self._end("the line closed")

    async def command(self, request: Job | Stop) -> Result:
        """After `LinkLost` it may or may not have been carried out."""
        if not self.up:
            raise LinkLost("it is not connected")
        answer = await self._ask(request)
        assert isinstance(answer, Result)
        return answer

    def receive(self, data: bytes) -> None:
        second = int(self._loop.time())
        self._second, self._received = second, len(data) + (self._received if second == self._second else 0)
        if self._received > MAX_BYTES_PER_SECOND:
            self._trouble = f"it sends more than {MAX_BYTES_PER_SECOND} bytes a second"
            return
        self._garbled = True
        for piece in self._deframer.feed(data):
            if isinstance(piece, Noise):
                self.counts.noise += 1
                self._note(piece)
                continue
            try:
                heard = decode(piece)
            except ProtocolError as error:
                self._trouble = str(error)
                self._note(error)
                continue
            if heard:
                self._garbled = False
                self.counts.frames += 1
                self._note(heard.report)
                self._take(heard)

    async def _converse(self) -> NoReturn:
        welcome = await self._greet()
        if welcome.boot != self._boot:
            described = [await self._ask(Describe(index)) for index in range(welcome.channels)]
            channels = tuple(message for message in described if isinstance(message, Channel))
            if len({channel.name.casefold() for channel in channels}) < welcome.channels:
                raise LinkLost("its channels do not each have a name of their own")
            self.channels = channels
            self._boot = welcome.boot
        self.up = True
        self.counts.sessions += 1
        self._listener.met(welcome, self.channels)
        leases = (self.lease_for(channel) / 1000 for channel in self.channels if channel.max_lease_ms)
        pause = max(min([RENEW_EVERY, *(lease / RENEWALS_PER_LEASE for lease in leases)]), LEAST_RENEWAL)
        while not self._ended.done():
            await self._ask(Renew())
            await asyncio.wait([self._ended], timeout=pause)
        raise LinkLost(self._ended.result())

    async def _greet(self) -> Welcome:
        self._trouble = None
        self._garbled = False
        async with self._turn:
            for wait in HELLO_WAITS:
                # Each Hello begins a session, so each has its own nonce, and only the last one's answer will do.
                heard = await self._exchange(Hello(), secrets.randbits(32), 0, wait)
                if heard and isinstance(heard.report, Welcome):
                    self._session = heard.session
                    self._sequence = 0
                    self._reported = None
                    self._ended = self._loop.create_future()
                    return heard.report
        garbled = "it sends no frames; check the baud rate, and that it runs the firmware"
        raise LinkLost(self._trouble or (garbled if self._garbled else "it does not answer"))

    async def _ask(self, request: Request) -> Report:
        ended = self._ended
        async with self._turn:
            self._sequence = (self._sequence + 1) % 2**16
            began = self._loop.time()
            tries = 0
            self._trouble = None
            while not ended.done() and self._loop.time() < began + GIVE_UP_AFTER:
                self.counts.resent += bool(tries)
                tries += 1
                heard = await self._exchange(request, self._session, self._sequence, RESEND_AFTER)
                if heard and heard.report == Result(Code.NO_SESSION):
                    self._end("it has restarted, or another hub speaks to it")
                elif heard:
                    self.round_trip = self._loop.time() - began if tries == 1 else self.round_trip
                    return heard.report
            if not ended.done():
                self._end(self._trouble or "it has stopped answering")
            raise LinkLost(ended.result())

    async def _exchange(self, request: Request, session: int, sequence: int, wait: float) -> Heard | None:
        answer: asyncio.Future[Heard | None] = self._loop.create_future()
        self._awaited = request, session, answer
        self._note(request)
        self._write(frame(encode(session, sequence, request)))
        try:
            await asyncio.wait([answer], timeout=wait)
        finally:
            self._awaited = None
        return answer.result() if answer.done() else None

    def _take(self, heard: Heard) -> None:
        report = heard.report
        if isinstance(report, State):
            # One that is repeated or overtaken must not undo a newer one.
            fresh = self._reported is None or 0 < (heard.sequence - self._reported) % 2**16 < 2**15
            if fresh and heard.session == self._session:
                self._reported = heard.sequence
                self._pass_on(report)
        elif self._awaited and not self._awaited[2].done() and self._answers(heard, *self._awaited[:2]):
            self._awaited[2].set_result(heard)
            if isinstance(report, Result) and report.state:
                self._pass_on(report.state)

    def _answers(self, heard: Heard, request: Request, session: int) -> bool:
        report = heard.report
        if isinstance(report, Welcome) or isinstance(request, Hello):
            return isinstance(report, Welcome) and isinstance(request, Hello) and report.nonce == session
        fits = isinstance(report, Result) or (isinstance(report, Channel) and request == Describe(report.channel))
        return fits and (heard.session, heard.sequence) == (session, self._sequence)

    def _pass_on(self, state: State) -> None:
        if self.up and state.channel < len(self.channels):
            try:
                self._listener.heard(state)
            except Exception as error:
                self._end(_failed(error))

    def _end(self, why: str) -> None:
        self.up = False
        if not self._ended.done():
            self._ended.set_result(why)
        if self._awaited:
            with contextlib.suppress(asyncio.InvalidStateError):
                self._awaited[2].set_result(None)

    def _note(self, what: Request | Report | Noise | ProtocolError) -> None:
        self.traffic.append(TracedMessage(self.traffic[-1].number + 1 if self.traffic else 1, self._loop.time(), what))
