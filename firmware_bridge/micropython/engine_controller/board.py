"""The loop on a real board, under its watchdog, and the line that a USB cable gives."""

import select
import sys
from time import sleep_ms, ticks_diff, ticks_ms  # type: ignore[attr-defined]

import machine

from .controller import POWER_ON, RESET, WATCHDOG, Controller

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Protocol

    from .channel import Channel

    class Line(Protocol):
        """Neither may wait for the other end. A `machine.UART` is one."""

        def read(self, most: int) -> bytes | None: ...
        def write(self, data: bytes) -> object: ...


_WATCHDOG_MS = 2000
_BYTES_PER_LOOP = 128  # then the channels get their turn, whatever the line is doing
_NAP_MS = 5


def run(firmware: str, channels: "list[Channel]", line: "Line") -> None:
    """Never returns. An error puts every output in its safe state, and the watchdog then resets the board."""
    cause = {machine.PWRON_RESET: POWER_ON, machine.WDT_RESET: WATCHDOG}.get(machine.reset_cause(), RESET)
    controller = Controller(firmware, channels, cause)
    watchdog = machine.WDT(timeout=_WATCHDOG_MS)
    then = ticks_ms()
    try:
        while True:
            received, now = line.read(_BYTES_PER_LOOP), ticks_ms()
            said = controller.turn(ticks_diff(now, then), received or b"")
            then = now
            if said:
                line.write(said)
            watchdog.feed()
            if not received:
                sleep_ms(_NAP_MS)
    finally:
        controller.halt()


class UsbLine:
    """The port that the REPL otherwise has. Call `micropython.kbd_intr(-1)` first, or byte 3 stops the program."""

    def __init__(self) -> None:
        self._readable = select.poll()
        self._writable = select.poll()
        self._readable.register(sys.stdin, select.POLLIN)
        self._writable.register(sys.stdout, select.POLLOUT)
        # Native USB makes a write wait half a second for a host that has stopped reading, and says when it would.
        # A port that goes through a USB-serial chip never waits for the host, and may never say that it has room.
        self._tells = bool(self._writable.poll(0))

    def read(self, most: int) -> bytes:
        data = b""
        while len(data) < most and self._readable.poll(0):
            data += sys.stdin.buffer.read(1)
        return data

    def write(self, data: bytes) -> None:
        if not self._tells or self._writable.poll(0):
            sys.stdout.buffer.write(data)
