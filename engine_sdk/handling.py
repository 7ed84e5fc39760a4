"""How an entity behaves once it is commanded, and which aims keep a house from harm."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from engine_sdk.world import Value

ACTIVITY = "activity"
"""The text property in which an entity says what its motor is doing. Any value but these two means that it is busy."""
IDLE = "idle"
JAMMED = "jammed"


@dataclass(frozen=True, slots=True)
class Handling:
    """What the hub must know of an entity to tell its own doing from a person's, and to command it safely."""

    travels: str = ""
    """The boolean property that takes time to change. While the entity is on its way, nothing is sent again."""
    position: str = ""
    """The number that rises as `travels` turns true."""
    headings: Mapping[str, int] = field(default_factory=dict)
    """By value of `ACTIVITY`, 1 if it is then heading for `travels` being true, and -1 for false."""
    travel_seconds: float = 0
    """How long it may be on its way without a word."""
    stoppable: bool = False
    """If it stops short of where it was sent, someone has stopped it."""
    dangerous: bool = False
    """It can trap someone. Each command goes once, and if it turns back it is left alone."""
    must_be_stopped: bool = False
    """Once a goal has started it, it may not be left running when that goal lets go."""
    wall_switched: bool = False
    """People cut its power to switch it, so the state in which it returns from a dropout may be their wish."""
    late_effects: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By property, the others that it may shift by itself within a minute of being changed."""
    alternatives: tuple[str, ...] = ()
    """Properties of which one command can set only one. Where several are known, the first says how it is."""
    settable_at_rest: bool = False
    """A command can change its other properties without starting it."""
    after_travel: tuple[str, ...] = ()
    """Parameters that would cut its travel short, and so are sent once it has arrived."""
    fade_parameter: str = ""
    """The parameter that spreads a change over so many seconds. Only an entity with `limits` for it is sent it."""
    secured: Mapping[str, Value] = field(default_factory=dict)
    """The parameters that secure it. A goal that keeps it so yields to a person for two minutes by default."""
    never_left_running: bool = False
    """With `must_be_stopped`: even if the goal says only that it should run. A siren is such a thing."""
    runs_for: float = 0
    """It may stop by itself this long after it was started, and that is then no person's doing."""
    restarted_every: float = 0
    """If it never says whether it runs, a goal that wants it running starts it again after so many seconds."""


class Safeguard(StrEnum):
    """An aim that is kept while everyday goals are paused."""

    FLOOR = "floor"
    """A level below which there is damage."""
    LIMIT = "limit"
    """A load that must not be exceeded. Its goal does not wait for a person's hold by default."""
