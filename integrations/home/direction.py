"""Which way running a device moves a reading: as its owner says, as a bound implies, or not known."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from engine_sdk import Aim, EntityV1, GoalSpecV2, PropertySpec, ValueKind
from engine_sdk.roles import kind_of
from integrations.home import running, thermostats
from integrations.home.thermostats import DOWN, UP

WATTS_PER_UNIT = {"W": 1.0, "kW": 1000.0, "VA": 1.0, "kVA": 1000.0, "A": 230.0, "mA": 0.23}
"""The units of a load. For all but W and kW the watts are only a first estimate."""
WRONG_BY = 2.0  # °C lost while running, before the hub takes a switch to work the other way
RIGHT_BY = 1.0  # °C gained while running, after which it never doubts that switch again
LAG = 900.0  # a heater or cooler goes on working this long after it is switched off

# By word, the unit that it is about, if it is about one, and the way.
_DOES: dict[str, tuple[str | None, int]] = {
    "heat": ("°C", UP),
    "cool": ("°C", DOWN),
    "humidify": ("%", UP),
    "dry": ("%", DOWN),
    "light": ("lx", UP),
    "raise": (None, UP),
    "lower": (None, DOWN),
}
# By reading, the ways in which a home has devices to move it. Nobody runs one to make the air worse.
_KNOWN = {
    "humidity": (UP, DOWN),
    "illuminance": (UP,),
    "moisture": (UP,),
    "soil_moisture": (UP,),
    **dict.fromkeys(("carbon_dioxide", "carbon_monoxide", "co2", "aqi", "pm1", "pm25", "pm10"), (DOWN,)),
    **dict.fromkeys(("volatile_organic_compounds", "volatile_organic_compounds_parts", "voc"), (DOWN,)),
}


class Direction(NamedTuple):
    """The ways, up or down, in which one device moves one reading."""

    ways: tuple[int, ...] = ()
    """None of them, for a device that has nothing to do with the reading."""
    implied: bool = False
    """Only the goal's one bound says that this switch heats or cools."""
    question: str = ""
    """What the owner must say before the device can be used."""


def is_power_limit(aim: Aim, spec: PropertySpec) -> bool:
    return spec.unit in WATTS_PER_UNIT and aim.high is not None and aim.low is None


def sheds(entity: EntityV1) -> bool:
    """Whether stopping it lowers a load. A battery's or a generator's switch does the opposite."""
    return entity.attributes.get("does") not in ("lower", "garage") and kind_of(entity) != "siren"


def directions_of(goal: GoalSpecV2, aim: Aim, spec: PropertySpec, entities: Sequence[EntityV1]) -> dict[str, Direction]:
    """Return the ways in which each entity moves the reading, by entity id.

    A thermostat's power switch works the ways that the thermostat does, and its fan is left to the thermostat.
    """
    directions = {entity.id: _direction_of(goal, aim, spec, entity) for entity in entities}
    climates = {entity.device: entity.id for entity in entities if entity.device and "home.climate" in entity.families}
    for entity in entities:
        if entity.device not in climates or spec.unit != "°C":
            continue
        if "home.fan" in entity.families and "does" not in entity.attributes:
            directions[entity.id] = Direction()
        elif directions[entity.id].implied or directions[entity.id].question:
            directions[entity.id] = Direction(directions[climates[entity.device]].ways)
    return directions


def _direction_of(goal: GoalSpecV2, aim: Aim, spec: PropertySpec, entity: EntityV1) -> Direction:
    family = running.family_of(entity)
    does = entity.attributes.get("does")
    bounds = ((UP, aim.low), (DOWN, aim.high))
    bounded = tuple(way for way, bound in bounds if bound is not None or aim.value is not None)
    if spec.kind is not ValueKind.NUMBER or not family or does == "garage":
        return Direction()
    if family == "home.climate":
        return Direction(tuple(way for way in bounded if spec.unit == "°C" and thermostats.can_drive(entity, way)))
    if kind_of(entity) == "siren":
        return Direction()
    if family == "home.water_heater":
        return Direction((UP,) if spec.unit == "°C" else ())
    if does in _DOES:
        unit, way = _DOES[does]
        return Direction((way,) if unit in (None, spec.unit) else ())
    if family == "home.light" or is_power_limit(aim, spec):
        return Direction()
    known = (UP, DOWN) if spec.unit == "°C" or goal.infers_direction else _KNOWN.get(aim.reading[1], ())
    if len(bounded) == 1 and bounded[0] in known:
        return Direction(bounded, implied=spec.unit == "°C" and family == "home.switch")
    if family == "home.fan" and len(bounded) == 2 and DOWN in known:
        return Direction((DOWN,))
    fitting = [word for word, (unit, _) in _DOES.items() if unit and unit == spec.unit and len(known) == 2]
    choices = " or ".join(f'"{word}"' for word in fitting or ("raise", "lower"))
    return Direction(question=f"set does = {choices} in its [devices] table")


def caveats_of(goal: GoalSpecV2, aim: Aim, spec: PropertySpec, entities: Sequence[EntityV1]) -> dict[str, str]:
    directions = directions_of(goal, aim, spec, entities)
    return {entity.id: text for entity in entities if (text := _caveat(directions[entity.id], aim, spec, entity))}


def _caveat(direction: Direction, aim: Aim, spec: PropertySpec, entity: EntityV1) -> str | None:
    if "home.climate" in entity.families and spec.unit == "°C" and not direction.ways:
        return f"has no mode in which it {'cools' if aim.low is None else 'heats'}"
    if direction.question and spec.unit != "lx":  # the lighting specialist measures what a switch gives
        return f"will not be moved, as nothing says whether it raises or lowers the reading; {direction.question}"
    if direction.implied:
        does, other = ("heat", "cool") if direction.ways == (UP,) else ("cool", "heat")
        return f'is taken to {does} when it is on; if it does not, set does = "{other}" in its [devices] table'
    return None


@dataclass(frozen=True)
class DirectionTrial:
    """What the temperature has shown of switches that are only taken to heat or cool."""

    way: int = 0
    start: float | None = None
    """The level when they began to run; once they have been stopped, when their effect had worn off."""
    since: float = 0
    proven: bool = False
    stopped_at: float | None = None
    loss: float = 0
    """In °C a second. While they are stopped, what was lost with them on; while they run, what was lost without."""

    def after(self, level: float, now: float, *, runs: bool, guards_cold: bool) -> "DirectionTrial":
        """`guards_cold` is for a freezer or a room near frost, which must not stay off through a false alarm."""
        gain = 0 if self.start is None else (level - self.start) * self.way
        loss = -gain / max(now - self.since, 1)
        if self.proven:
            return self
        if self.stopped_at is not None:
            if now < self.stopped_at + LAG:
                return replace(self, start=level)
            # Losing ground faster without them shows that they help, and are only too weak.
            cleared = gain <= -RIGHT_BY and (guards_cold or loss > self.loss)
            return DirectionTrial(self.way, loss=loss) if cleared else self
        if gain >= RIGHT_BY:
            return DirectionTrial(self.way, proven=True)
        if not runs:
            return DirectionTrial(self.way, loss=self.loss)
        if gain <= -WRONG_BY and loss > self.loss:
            return DirectionTrial(self.way, level, now + LAG, stopped_at=now, loss=loss)
        return replace(self, start=level, since=now) if self.start is None or gain <= -WRONG_BY else self
