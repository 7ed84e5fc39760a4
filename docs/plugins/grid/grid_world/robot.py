"""A stand-in for a device: a robot on a board of four by four. Its cell is in a file, which outlasts the hub."""

from collections.abc import Collection
from pathlib import Path

CELLS = tuple(column + row for column in "abcd" for row in "1234")


def neighbours(cell: str) -> list[str]:
    return [other for other in CELLS if abs(ord(other[0]) - ord(cell[0])) + abs(int(other[1]) - int(cell[1])) == 1]


class Robot:
    def __init__(self, file: Path, walls: Collection[str]) -> None:
        self._file = file
        self._walls = walls
        self._bumped = ""

    def read(self) -> dict[str, str]:
        """The `cell` that it is on, and the wall that its last step `bumped` into, if any."""
        return {"cell": self._file.read_text() if self._file.exists() else "a1", "bumped": self._bumped}

    def step(self, to: str) -> None:
        """Like many devices, it takes the command without a word, whatever comes of it."""
        if to not in neighbours(self.read()["cell"]):
            return
        self._bumped = to if to in self._walls else ""
        if not self._bumped:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            draft = self._file.with_suffix(".new")
            draft.write_text(to)
            draft.replace(self._file)
