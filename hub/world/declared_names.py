"""The names that goal files declare, such as `house.mode` and `scene.evening`."""

from dataclasses import dataclass, field

from engine_sdk import ConditionV1, PropertySpec, ReadingKey, Value


@dataclass(slots=True)
class DeclaredNames:
    """What each declared name stands for, by its full name. These come before the names of devices and areas."""

    readings: dict[str, tuple[ReadingKey, PropertySpec]] = field(default_factory=dict)
    conditions: dict[str, ConditionV1] = field(default_factory=dict)
    """Each stands for a condition, still unbound, that takes its place in a goal."""
    initial: dict[str, Value] = field(default_factory=dict)
    """By its name after `house.`, what a value is until it is set."""
    sensed: set[str] = field(default_factory=set)
    """Those of them that follow from trackers, so that nobody can set them."""
