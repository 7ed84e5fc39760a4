"""A link over a serial port, on the event loop. The port may come and go."""

import asyncio
import contextlib
import errno
import functools
import os
import termios
from collections.abc import Callable

import serial

from firmware_bridge.link import MAX_BYTES_PER_SECOND, ControllerLink

REOPEN_AFTER = 1.0
_READ = 2048
_CAUSES = {
    errno.ENOENT: "is not plugged in",
    errno.EACCES: "may not be opened by this user, who must be in the group dialout",
    errno.EAGAIN: "is in use by another program",
    errno.EBUSY: "is in use by another program",
}


async def keep_open(path: str, baud: int, link: ControllerLink, lost: Callable[[str], None]) -> None:
    """Serve the link whenever the port is there, until cancelled."""
    while True:
        try:
            port = await asyncio.to_thread(_open, path, baud)  # a wedged USB device can take seconds over it
        except (OSError, ValueError, termios.error) as error:
            cause = _CAUSES.get(getattr(error, "errno", None) or 0, f"cannot be used as a serial port ({error})")
            lost(f"{path} {cause}")
        else:
            await _serve(port, link)
            lost(f"{path} {_CAUSES[errno.ENOENT]}")
        await asyncio.sleep(REOPEN_AFTER)


def _open(path: str, baud: int) -> serial.Serial:
    port = serial.Serial(path, baud, timeout=0, exclusive=True)
    # Without HUPCL, DTR stays raised when the hub closes the port or dies. The next opening then does not reset an
    # Arduino, and its jobs and counts outlive the hub.
    settings = termios.tcgetattr(port)
    settings[2] &= ~termios.HUPCL
    termios.tcsetattr(port, termios.TCSANOW, settings)
    return port


async def _serve(port: serial.Serial, link: ControllerLink) -> None:
    serving = asyncio.create_task(link.serve(functools.partial(_write, port.fileno())))
    reading = asyncio.create_task(_read(port.fileno(), link))
    try:
        done, _ = await asyncio.wait([serving, reading], return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
    finally:
        serving.cancel()
        reading.cancel()
        try:
            await asyncio.wait([serving, reading])
        finally:
            with contextlib.suppress(OSError, termios.error):
                port.reset_output_buffer()  # closing waits for unsent bytes, up to half a minute
            port.close()


async def _read(descriptor: int, link: ControllerLink) -> None:
    """Returns once the port is gone."""
    loop = asyncio.get_running_loop()
    readable = asyncio.Event()
    while True:
        loop.add_reader(descriptor, readable.set)
        try:
            await readable.wait()
        finally:
            loop.remove_reader(descriptor)
        readable.clear()
        try:
            data = os.read(descriptor, _READ)
        except BlockingIOError:
            continue
        except OSError:
            return
        if not data:
            return
        link.receive(data)
        if len(data) == _READ:  # USB carries far more than any baud rate: make a flood wait
            await asyncio.sleep(_READ / MAX_BYTES_PER_SECOND)


def _write(descriptor: int, data: bytes) -> None:
    with contextlib.suppress(OSError):  # the link sends it again, and the reader notices a port that is gone
        os.write(descriptor, data)
