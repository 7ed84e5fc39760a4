"""How people ask for each recipe. `cues.toml` explains the fields."""

import functools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from hub.control.authoring.understanding.terms import read_table


@dataclass(frozen=True)
class Cues:
    needs: Sequence[str]
    signs: Sequence[str] = ()
    hints: Sequence[str] = ()
    never: Sequence[str] = ()
    opposite: Sequence[str] = ()
    left_out: Sequence[str] = ()
    prevents: Sequence[str] = ()
    uses: Sequence[str] = ()
    in_room: Sequence[str] = ()
    slots: Mapping[str, Sequence[str]] = field(default_factory=dict)
    near_devices: bool = False
    plainer: str | None = None
    usual: str | None = None
    rising: Sequence[str] = ()
    run: Sequence[str] = ()

    @functools.cached_property
    def meanings(self) -> frozenset[str]:
        """Return all the meanings that speak for the recipe."""
        cues = " ".join([*self.needs, *self.signs, *self.hints]).split()
        wanted = (meaning for part in cues if not part.startswith("!") for meaning in part.split("|"))
        return frozenset(wanted).union(*self.slots.values())


@functools.cache
def cues_by_recipe() -> Mapping[str, Cues]:
    return {
        id: Cues(**table | {"slots": {key: words.split() for key, words in table.get("slots", {}).items()}})
        for id, table in read_table("cues.toml").items()
    }


def count(cues: Sequence[str], meanings: Collection[str]) -> int:
    """How many of them hold."""

    def holds(part: str) -> bool:
        return any(meaning in meanings for meaning in part.removeprefix("!").split("|")) != part.startswith("!")

    return sum(all(map(holds, cue.split())) for cue in cues)
