"""The clocks of the machine that the hub runs on."""

import asyncio
import time
from pathlib import Path
from typing import Protocol

_TIME_ERROR = 5  # what adjtimex(2) returns while the kernel's clock is not synchronized


class MachineClock(Protocol):
    check_every: int
    """The seconds between looks at whether its wall clock has jumped."""

    @property
    def boot_id(self) -> str: ...

    def uptime(self) -> float:
        """Seconds since boot, in step with the event loop's timers."""

    def wall(self) -> float: ...

    def synchronized(self) -> bool:
        """Return whether NTP or a hardware clock has set the time."""


class LinuxMachine:
    check_every = 10
    uptime = staticmethod(time.monotonic)
    wall = staticmethod(time.time)

    def __init__(self) -> None:
        self.boot_id = Path("/proc/sys/kernel/random/boot_id").read_text().strip()

    def synchronized(self) -> bool:
        import ctypes  # imported late: only a hub that distrusts its clock needs it

        # Zeroed, the structure asks for no change. It is 208 bytes at most.
        if ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(512)) not in (_TIME_ERROR, -1):
            return True
        return set_by_hardware_clock(Path("/sys/class/rtc/rtc0"))


def set_by_hardware_clock(rtc: Path) -> bool:
    """One with a flat battery also sets the time, to 1970 or 2000. systemd then moves the machine's clock on to the
    last date that it knows of, so only the hardware clock's own date tells."""
    try:
        return (rtc / "hctosys").read_text().strip() == "1" and (rtc / "date").read_text() >= "2025"
    except OSError:  # there is no hardware clock, or its driver knows that it has stopped
        return False


class VirtualMachine:
    """A machine on the running loop's time, which shows `wall` now and has been up for `uptime`."""

    check_every = LinuxMachine.check_every

    def __init__(self, wall: float, uptime: float = 3600, boot_id: str = "virtual", synced: bool = True) -> None:
        self._time = asyncio.get_running_loop().time
        self._booted_at = self._time() - uptime
        self.wall_offset = wall - self._time()
        self.boot_id = boot_id
        self.synced = synced

    def uptime(self) -> float:
        return self._time() - self._booted_at

    def wall(self) -> float:
        return self._time() + self.wall_offset

    def synchronized(self) -> bool:
        return self.synced
