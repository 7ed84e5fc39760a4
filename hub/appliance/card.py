"""The boot partition as a letterbox: take the owner's choices, wipe what was secret, and leave word of mistakes."""

import os
from collections.abc import Callable
from pathlib import Path

from hub.appliance.choices import Choices, ParsedChoices, read_preseed, read_setup
from hub.errors import Refusal
from hub.toml_file import read_text

SETUP = "engine-setup.txt"
PRESEED = "rpi-preseed.toml"
NOTE = "engine-setup-problems.txt"
# What Imager writes for other systems, and Imager 1 for any image. They hold passwords.
OTHER_FORMATS = ("firstrun.sh", "user-data", "network-config")
MAX_BYTES = 64 * 1024
MAX_PROBLEMS = 50


def take_choices(card: Path, apply: Callable[[Choices], None], before_writing: Callable[[], None]) -> list[str]:
    """Apply the choices on the card, and return the problems with them.

    A choice leaves the card only after it is applied, so a power cut loses none.
    """
    problems = []
    # Notepad hides the extension, and so adds a second one. The owner's own file comes last, and wins.
    for name, read in (PRESEED, read_preseed), (f"{SETUP}.txt", read_setup), (SETUP, read_setup):
        if (card / name).is_file():
            problems += _take(card / name, read, apply, before_writing)
    for name in OTHER_FORMATS:
        if (card / name).is_file():
            before_writing()
            _overwrite(card / name, "")
            problems.append(f"{name}: the hub cannot use Imager's settings in this form; write them in {SETUP}")
    note = _note(problems).encode() if problems else None
    if note != ((card / NOTE).read_bytes() if (card / NOTE).exists() else None):
        before_writing()
        (card / NOTE).unlink(missing_ok=True)
        if note:
            (card / NOTE).write_bytes(note)
    return problems


def _take(
    path: Path,
    read: Callable[[str], ParsedChoices],
    apply: Callable[[Choices], None],
    before_writing: Callable[[], None],
) -> list[str]:
    if path.stat().st_size > MAX_BYTES:
        return [f"{path.name}: larger than {MAX_BYTES // 1024} KiB, so none of it was used"]
    try:
        text = read_text(path)
        reading = read(text)
        apply(reading.choices)
    except Refusal as refusal:
        return [detail.replace(str(path), path.name) for detail in refusal.details]
    if reading.rest != text:
        before_writing()
        _overwrite(path, reading.rest)
    return [f"{path.name}, {problem}" for problem in reading.problems]


def _overwrite(path: Path, text: str) -> None:
    """Overwrite the file in place, since FAT leaves a replaced file's contents on the card.

    Delete it if `text` is empty.
    """
    content = text.replace("\n", "\r\n").encode()
    with path.open("r+b", buffering=0) as file:
        file.write(content.ljust(path.stat().st_size))
        os.fsync(file.fileno())
        file.truncate(len(content))
    if not text:
        path.unlink()


def _note(problems: list[str]) -> str:
    lines = [
        "The hub has started, but could not use all of its settings:",
        "",
        *problems[:MAX_PROBLEMS],
        "",
        f"What it could not use is still in {SETUP}, passwords included. Correct it and start the hub again.",
        "This note goes away when all is well.",
    ]
    return "\r\n".join(lines) + "\r\n"
