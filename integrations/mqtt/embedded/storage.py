"""The retained messages that outlive the process, as files in the plugin's folder.

`retained.jsonl` has those that must survive a crash. A change adds one line, the last line about a topic counts, and
the file is written anew only when half of it is outdated. It is a single file so that a backup cannot catch it halfway.

`.stopped.jsonl` has all the others, but only from a clean stop until the next start. It is hidden, so that
no backup takes it.
"""

import asyncio
import json
import logging
import os
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from integrations.wire import files

WRITE_AFTER_SECONDS = 0.05
REFRESH_SECONDS = 900
RETRY_SECONDS = 30
MIN_OUTDATED_BYTES = 2**18
MAX_PAUSE_SECONDS = 60  # after a longer stop, a device may well have changed its state unheard

_log = logging.getLogger(__name__)


class Record(NamedTuple):
    topic: str
    payload: bytes
    """Empty once it is no longer retained."""
    will: bytes | None = None
    """What takes its place if its publisher is lost."""


class RetainedLog:
    """`current` gives what should be stored for a topic now."""

    def __init__(self, folder: Path, current: Callable[[str], Record], warn: Callable[[str], None]) -> None:
        self._file = folder / "retained.jsonl"
        self._first_format = folder / "configs.json"
        self._current = current
        self._warn = warn
        self._stored: dict[str, tuple[int, int]] = {}
        """By topic, the hash of its record and the size of its line."""
        self._file_bytes = self._live_bytes = 0
        self._changed: dict[str, None] = {}
        self._must_rewrite = self._failing = False
        self._timer: asyncio.TimerHandle | None = None

    def __contains__(self, topic: str) -> bool:
        return topic in self._stored or topic in self._changed

    def load(self) -> list[Record]:
        records: dict[str, Record] = {}
        for line in _lines(self._file):
            self._file_bytes += len(line)
            if record := _parse(line):
                records[record.topic] = record
                self._count(record, len(line))
            else:  # such as half a line after a power cut, which the next line must not be joined to
                self._must_rewrite = True
        if self._first_format.exists():
            self._must_rewrite = True
            for topic, text in files.load(self._first_format).items():
                records[topic] = Record(topic, _bytes(text))
                self._changed[topic] = None
        return [record for record in records.values() if record.payload]

    def store(self, topic: str, *, urgent: bool = True) -> None:
        self._changed[topic] = None
        self._write_within(WRITE_AFTER_SECONDS if urgent and not self._failing else REFRESH_SECONDS)

    def write(self) -> None:
        """Write the changes. Only a rewrite is synced, so the kernel gathers half a minute of them into one write."""
        self._cancel_timer()
        try:
            if self._must_rewrite or self._file_bytes > 2 * self._live_bytes + MIN_OUTDATED_BYTES:
                self._rewrite()
            else:
                self._append()
            self._changed.clear()
            self._must_rewrite = self._failing = False
        except OSError as error:
            self._warn(f"The embedded broker cannot save its retained messages: {error.strerror}.")
            self._must_rewrite = self._failing = True
            self._write_within(RETRY_SECONDS)

    def close(self) -> None:
        self.write()
        self._cancel_timer()

    def _cancel_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _write_within(self, seconds: float) -> None:
        loop = asyncio.get_running_loop()
        if not self._timer or self._timer.when() > loop.time() + seconds:
            self._cancel_timer()
            self._timer = loop.call_later(seconds, self.write)

    def _append(self) -> None:
        if news := [record for record in map(self._current, self._changed) if self._is_news(record)]:
            _write(self._file, self._counted_lines(news), os.O_APPEND)

    def _is_news(self, record: Record) -> bool:
        stored = self._stored.get(record.topic)
        return stored[0] != hash(record) if stored else bool(record.payload)

    def _rewrite(self) -> None:
        self._changed = dict.fromkeys([*self._stored, *self._changed])
        self._stored.clear()
        self._file_bytes = self._live_bytes = 0
        records = (record for record in map(self._current, self._changed) if record.payload)
        draft = self._file.with_name(f".{self._file.name}")  # a backup passes hidden files by
        _write(draft, self._counted_lines(records), os.O_TRUNC, sync=True)
        draft.replace(self._file)
        self._first_format.unlink(missing_ok=True)

    def _counted_lines(self, records: Iterable[Record]) -> Iterator[bytes]:
        for record in records:
            line = _line(record)
            self._file_bytes += len(line)
            self._count(record, len(line))
            yield line

    def _count(self, record: Record, size: int) -> None:
        self._live_bytes -= self._stored.pop(record.topic, (0, 0))[1]
        if record.payload:
            self._stored[record.topic] = hash(record), size
            self._live_bytes += size


def save_for_restart(folder: Path, records: list[Record]) -> None:
    if records:
        stamp = json.dumps([time.time(), time.monotonic()]).encode() + b"\n"
        try:
            _write(folder / ".stopped.jsonl", [stamp, *map(_line, records)], os.O_TRUNC)
        except OSError as error:
            _log.warning("The retained states cannot be saved: %s", error)


def take_after_restart(folder: Path) -> list[Record]:
    """What was saved a moment ago. Both clocks must say so, as one of them starts over when the machine does."""
    file = folder / ".stopped.jsonl"
    lines = _lines(file)
    try:
        wall, monotonic = json.loads(next(lines, b"[0, 0]"))
        is_fresh = all(0 <= age <= MAX_PAUSE_SECONDS for age in (time.time() - wall, time.monotonic() - monotonic))
        records = list(filter(None, map(_parse, lines)))
        file.unlink(missing_ok=True)
    except (OSError, ValueError, TypeError) as error:
        _log.warning("%s cannot be used: %s", file, error)
        return []
    return records if is_fresh else []


def _lines(file: Path) -> Iterator[bytes]:
    try:
        with file.open("rb") as source:
            yield from source
    except FileNotFoundError:
        pass
    except OSError as error:
        _log.warning("%s cannot be read: %s", file, error)


def _write(file: Path, lines: Iterable[bytes], mode: int, *, sync: bool = False) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with os.fdopen(os.open(file, os.O_WRONLY | os.O_CREAT | mode, 0o600), "wb") as output:
        output.writelines(lines)
        if sync:
            output.flush()
            os.fsync(output.fileno())


def _line(record: Record) -> bytes:
    payloads = (raw.decode(errors="surrogateescape") for raw in (record.payload, record.will) if raw is not None)
    return json.dumps([record.topic, *payloads]).encode() + b"\n"


def _parse(line: bytes) -> Record | None:
    try:
        match json.loads(line) if line.endswith(b"\n") else None:
            case [str(topic), str(payload)]:
                return Record(topic, _bytes(payload))
            case [str(topic), str(payload), str(will)]:
                return Record(topic, _bytes(payload), _bytes(will))
    except ValueError:
        pass
    return None


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
