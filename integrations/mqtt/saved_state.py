"""What the integration must remember across a restart, because the broker will not repeat it."""

import asyncio
from pathlib import Path

from integrations.wire import files

MAX_ENTRIES = 20_000
SAVE_AFTER_SECONDS = 1


class SavedState:
    """Texts by subject and key, in one JSON file that is written a moment after a change."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._entries = files.load(file)
        self._saving: asyncio.TimerHandle | None = None

    def get(self, subject: str, key: str) -> str | None:
        return self._entries.get(f"{subject} {key}") if self._entries else None

    def set(self, subject: str, key: str, value: str | None) -> None:
        if value == self.get(subject, key):
            return
        if value is None:
            del self._entries[f"{subject} {key}"]
        elif len(self._entries) < MAX_ENTRIES:
            self._entries[f"{subject} {key}"] = value
        self._saving = self._saving or asyncio.get_running_loop().call_later(SAVE_AFTER_SECONDS, self.flush)

    def flush(self) -> None:
        if self._saving:
            self._saving.cancel()
            self._saving = None
            files.save(self._file, self._entries)
