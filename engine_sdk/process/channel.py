"""Calls between two processes over one socket. Both ends are alike.

A message is four bytes of length, then a list: its kind, the call's number, a name, and a value. Nothing is ever sent
twice, and a channel that has closed stays closed.
"""

import asyncio
import inspect
import itertools
import logging
import select
import socket
import time
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from engine_sdk.canonical import ContractError
from engine_sdk.process.codec import SDK_TYPES, decode, encode, sdk_type

MAX_MESSAGE_BYTES = 8 * 2**20
MAX_UNSENT_BYTES = 2 * MAX_MESSAGE_BYTES
MAX_OPEN_CALLS = 2000
MAX_ERROR_LENGTH = 2000
_HEADER_BYTES = 4
_READ_BYTES = 2**16  # in one turn of the loop, so that a flood leaves time for everything else

# A notice wants no answer. The sender of a blocking call does nothing else until it has one.
_NOTICE, _CALL, _BLOCKING_CALL, _CANCEL, _RESULT, _ERROR = range(6)
_Message = tuple[int, int, str, Any]

log = logging.getLogger(__name__)


class ChannelClosed(OSError):
    """The other end is gone. It may or may not have acted on the call."""


class CallFailed(OSError):
    """The other end raised something that is not one of the SDK's errors, or the call is past a limit."""


class Channel:
    """One end of the socket. It makes calls to the other end, and serves those named in `handlers`."""

    def __init__(self, connection: socket.socket, handlers: Mapping[str, Callable[..., Any]]) -> None:
        self._socket = connection
        self._handlers = handlers
        self._loop = asyncio.get_running_loop()
        self.closed: asyncio.Future[str | None] = self._loop.create_future()
        """Done once the channel has closed, with what the other end did wrong, if anything."""
        self.heard = 0
        """How many messages have arrived."""
        self._open = True
        self._numbers = itertools.count(1)
        self._received = bytearray()
        self._unsent = bytearray()
        self._inbox: deque[_Message] = deque()
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        self._blocked: dict[int, _Message | None] = {}
        self._serving: dict[int, asyncio.Future[Any]] = {}
        connection.setblocking(False)
        self._loop.add_reader(connection, self._on_readable)

    def notify(self, name: str, *arguments: object) -> None:
        self._send(_NOTICE, 0, name, list(arguments))

    async def call(self, name: str, *arguments: object) -> Any:
        """Cancelling it cancels the work at the other end."""
        if len(self._waiting) >= MAX_OPEN_CALLS:
            raise CallFailed(f"more than {MAX_OPEN_CALLS} calls wait for an answer")
        number = self._begin(_CALL, name, arguments)
        answer = self._waiting[number] = self._loop.create_future()
        try:
            return await answer
        finally:
            if self._waiting.pop(number, None):
                self._send(_CANCEL, number, name, None)

    def call_blocking(self, seconds: float, name: str, *arguments: object) -> Any:
        """Call the other end and block until it answers, as the SDK's synchronous methods must.

        Meanwhile only the other end's own blocking calls are served.
        """
        deadline = time.monotonic() + seconds
        number = self._begin(_BLOCKING_CALL, name, arguments)
        self._blocked[number] = None
        try:
            while (answer := self._blocked[number]) is None:
                self._wait_for_socket(deadline)
        finally:
            del self._blocked[number]
            if self._inbox:
                self._loop.call_soon(self._take_inbox)
        kind, _, error_name, value = answer
        if kind == _ERROR:
            raise _error(error_name, value)
        return value

    def close(self, fault: str | None = None) -> None:
        if not self._open:
            return
        self._open = False
        self._loop.remove_reader(self._socket)
        self._loop.remove_writer(self._socket)
        self._socket.close()
        self._inbox.clear()
        for work in self._serving.values():
            work.cancel()
        while self._waiting:
            if not (answer := self._waiting.popitem()[1]).done():
                answer.set_exception(ChannelClosed("the process ended before it answered"))
        self.closed.set_result(fault)

    @property
    def is_open(self) -> bool:
        return self._open

    def _begin(self, kind: int, name: str, arguments: tuple[object, ...]) -> int:
        number = next(self._numbers)
        self._send(kind, number, name, list(arguments))
        if not self._open:
            raise ChannelClosed("the process has ended")
        return number

    def _send(self, kind: int, number: int, name: str, value: object) -> None:
        if not self._open:
            return
        body = encode([kind, number, name, value])
        if len(body) > MAX_MESSAGE_BYTES:
            raise CallFailed(f"a message between processes is at most {MAX_MESSAGE_BYTES >> 20} MiB")
        was_idle = not self._unsent
        self._unsent += len(body).to_bytes(_HEADER_BYTES) + body
        if len(self._unsent) > MAX_UNSENT_BYTES:
            self.close("stopped reading its messages")
        elif was_idle:
            self._write()
            if self._unsent and self._open:
                self._loop.add_writer(self._socket, self._on_writable)

    def _write(self) -> None:
        try:
            del self._unsent[: self._socket.send(self._unsent)]
        except BlockingIOError:
            pass
        except OSError:
            self.close()

    def _on_writable(self) -> None:
        self._write()
        if self._open and not self._unsent:
            self._loop.remove_writer(self._socket)

    def _on_readable(self) -> None:
        self._read()
        self._take_inbox()

    def _read(self) -> None:
        try:
            data = self._socket.recv(_READ_BYTES)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if not data:
            self.close()
        self._received += data
        while self._open and len(self._received) >= _HEADER_BYTES:
            end = _HEADER_BYTES + int.from_bytes(self._received[:_HEADER_BYTES])
            if end > _HEADER_BYTES + MAX_MESSAGE_BYTES:
                self.close(f"sent a message of more than {MAX_MESSAGE_BYTES >> 20} MiB")
            elif len(self._received) < end:
                return
            else:
                self._accept(self._received[_HEADER_BYTES:end])
                del self._received[:end]

    def _accept(self, body: bytearray) -> None:
        try:
            message = decode(body)
        except ValueError:
            message = None
        match message:
            case [int(kind), int(number), str(name), value] if _NOTICE <= kind <= _ERROR:
                self.heard += 1
                if kind in (_RESULT, _ERROR) and number in self._blocked:
                    self._blocked[number] = kind, number, name, value
                else:
                    self._inbox.append((kind, number, name, value))
            case _:
                self.close("sent a message that cannot be read")

    def _wait_for_socket(self, deadline: float) -> None:
        # Both ends may have begun a blocking call at once, and a call may need an answer from its caller.
        if blocking := next((message for message in self._inbox if message[0] == _BLOCKING_CALL), None):
            self._inbox.remove(blocking)
            self._serve(*blocking)
            return
        if not self._open:
            raise ChannelClosed("the process ended before it answered")
        if (left := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        poller = select.poll()
        poller.register(self._socket, select.POLLIN | (select.POLLOUT if self._unsent else 0))
        poller.poll(1000 * left)
        if self._unsent:
            self._on_writable()
        if self._open:
            self._read()

    def _take_inbox(self) -> None:
        while self._inbox:
            kind, number, name, value = self._inbox.popleft()
            if kind == _CANCEL:
                if work := self._serving.get(number):
                    work.cancel()
            elif kind not in (_RESULT, _ERROR):
                self._serve(kind, number, name, value)
            elif (answer := self._waiting.pop(number, None)) and not answer.done():
                if kind == _RESULT:
                    answer.set_result(value)
                else:
                    answer.set_exception(_error(name, value))

    def _serve(self, kind: int, number: int, name: str, arguments: Any) -> None:
        try:
            if kind == _CALL and len(self._serving) >= MAX_OPEN_CALLS:
                raise CallFailed(f"more than {MAX_OPEN_CALLS} calls wait for an answer")
            result = self._handlers[name](*arguments)
            if kind == _CALL and inspect.isawaitable(result):
                self._answer_later(number, name, result)
            elif kind != _NOTICE:
                self._send(_RESULT, number, "", result)
        except Exception as error:
            if kind == _NOTICE:
                self.close(f"sent a notice that cannot be followed ({name[:40]}: {type(error).__name__})")
            else:
                self._send_error(number, name, error)

    def _answer_later(self, number: int, name: str, result: Awaitable[object]) -> None:
        def answer(work: asyncio.Future[Any]) -> None:
            self._serving.pop(number, None)
            try:
                self._send(_RESULT, number, "", work.result())
            except asyncio.CancelledError:
                self._send(_ERROR, number, "", "it was cancelled")
            except Exception as error:
                self._send_error(number, name, error)

        self._serving[number] = asyncio.ensure_future(result)
        self._serving[number].add_done_callback(answer)

    def _send_error(self, number: int, name: str, error: Exception) -> None:
        if not isinstance(error, ContractError | OSError):
            log.error("%s failed", name, exc_info=error)
        kind = TimeoutError if isinstance(error, TimeoutError) else sdk_type(type(error))
        text = (str(error) or type(error).__name__)[:MAX_ERROR_LENGTH]
        self._send(_ERROR, number, kind.__name__ if kind else "", text)


def _error(name: str, text: object) -> Exception:
    kind = TimeoutError if name == TimeoutError.__name__ else SDK_TYPES.get(name, CallFailed)
    return kind(str(text)) if issubclass(kind, Exception) else CallFailed(str(text))
