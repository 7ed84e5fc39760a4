"""Disk space that is set aside, so that a full disk does not keep the hub from shutting a valve."""

import os
import shutil
from pathlib import Path

SIZE = 4 * 2**20
_ALL_BUT_FULL = 2**20


class DiskReserve:
    """Disk space that is set aside, and given up when the disk is full so that the hub can still record commands."""

    def __init__(self, state_dir: Path) -> None:
        self._path = state_dir / "reserve"
        self.released = not self._fill()
        """The disk is full, and what room there is must be kept for what is vital."""
        self.release_if_full()

    def release_if_full(self) -> bool:
        if not self.released and self._free() < _ALL_BUT_FULL:
            self._path.unlink(missing_ok=True)
            self.released = True
        return self.released

    def refill(self) -> None:
        """Set the space aside again, but only once there is as much room beside it, so that the hub does not waver."""
        self.released = self._free() < 2 * SIZE or not self._fill()

    def _fill(self) -> bool:
        try:
            with self._path.open("ab") as file:
                if file.tell() < SIZE:
                    os.posix_fallocate(file.fileno(), 0, SIZE)
        except OSError:
            self._path.unlink(missing_ok=True)
            return False
        return True

    def _free(self) -> int:
        return shutil.disk_usage(self._path.parent).free
