"""What a sentence calls a device, a room, a group, a reading or a goal.

A label that somebody typed stays as typed: "Children's room". A bare name such as `hall_lamp` is "the hall lamp".
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from engine_sdk import PLAN, PropertySpec, ReadingKey
from hub.sentences.language import as_typed, say, template
from hub.words import titled
from hub.world.layout import Layout, device_id
from hub.world.names import AREA, HOUSE, DeviceNames
from hub.world.setters import VALUE, as_read

_MEASURES = {
    "illuminance": template("light level"),
    "color": template("colour"),
    "color_temperature": template("colour temperature"),
    "setpoint": template("target temperature"),
    "pm1": template("PM1 level"),
    "pm25": template("PM2.5 level"),
    "pm10": template("PM10 level"),
    "volume_flow_rate": template("flow"),
    "azimuth": template("direction"),
    "elevation": template("height"),
}
_CONTEXT = {
    ("weather", "temperature"): template("the temperature outside"),
    ("weather", "humidity"): template("the humidity outside"),
    ("weather", "wind_speed"): template("the wind"),
    ("weather", "precipitation"): template("the rain or snow"),
    ("weather", "cloud_cover"): template("the cloud cover"),
    ("sun", "sunrise"): template("sunrise"),
    ("sun", "sunset"): template("sunset"),
    ("time", "now"): template("the time"),
    ("time", "day"): template("the day of the month"),
    ("time", "date"): template("the date"),
    ("time", "month"): template("the month"),
}


def goal_title(id: str, names: DeviceNames) -> str:
    """A goal's name often begins or ends with that of a room or device, which is then shown as it was typed."""
    words = id.split("_")
    for count in range(len(words), 0, -1):
        if found := names.find("_".join(words[:count])):
            return " ".join((names.label(found), *words[count:]))
    for count in range(1, len(words)):
        name = "_".join(words[count:])
        if (found := names.find(name)) and names.label(found) != titled(name):
            return f"{titled('_'.join(words[:count]))} {names.label(found)}"
    return titled(id)


def spaced(name: str) -> str:
    return titled(name).lower()


@dataclass(frozen=True)
class Labels:
    """The things of one house, as the subjects of sentences."""

    layout: Layout
    former: Mapping[str, str] = field(default_factory=dict)
    """By entity, its name, for when it is not here to ask."""

    def goal(self, id: str) -> str:
        return say("“{title}”", title=goal_title(id, self.layout.names))

    def thing(self, id: str) -> str:
        """An entity, a device or an area."""
        if (key := as_read((id, VALUE)))[0] == HOUSE and id != HOUSE:
            return self.reading(key)
        if id == PLAN:
            return say("the plan")
        layout = self.layout
        entity = layout.entities.get(id)
        if entity is None and id in self.former and layout.names.of(id) == id:
            return self.named(self.former[id])
        if layout.names.is_typed(device_id(entity) if entity else id):
            return as_typed(layout.label(id))
        return say("the {thing}", thing=spaced(layout.name(id)))

    def named(self, name: str) -> str:
        """What a goal calls `hall_lamp` or `valve.child_lock`."""
        id = self.layout.names.find(name.partition(".")[0])
        if id and self.layout.names.is_typed(id):
            return as_typed(self.layout.label_of_name(name))
        return say("the {thing}", thing=spaced(name))

    def device(self, entity_id: str) -> str:
        entity = self.layout.entities.get(entity_id)
        return self.thing(entity_id) if entity is None else self.named(self.layout.names.of(device_id(entity)))

    def remote(self, id: str) -> str:
        """A whole device, or the one part of it that a goal names."""
        return self.named(self.layout.names.of(id)) if id in self.layout.devices else self.thing(id)

    def owner(self, key: ReadingKey) -> str:
        """What has the reading: the device, or its part where the reading's name does not tell them apart."""
        entity = self.layout.entities.get(key[0])
        if entity and (key[1] == VALUE or self.layout.reading_name(key).count(".") > 1):
            return self.thing(key[0])
        return self.device(key[0])

    def group(self, name: str) -> str:
        """`hall.lights`."""
        place, _, kind = name.partition(".")
        things = say("blinds") if kind == "covers" else say(spaced(kind))
        id = self.layout.names.find(place)
        if place == HOUSE:
            return say("the {things} of the house", things=things)
        if id and self.layout.names.is_typed(id):
            return say("the {things} in {room}", things=things, room=self.thing(id))
        return say("the {room} {things}", room=spaced(self.layout.names.of(id) if id else place), things=things)

    def reading(self, key: ReadingKey, owner: str = "") -> str:
        """`owner` stands in for its device."""
        id, name = key
        if id == HOUSE and (name == "anyone_home" or name.startswith("person.")):
            return say("who is at home")
        if id == HOUSE:
            return say("“{title}”", title=titled(name))
        if id == PLAN:
            return say("what the plan says")
        if key in _CONTEXT:
            return say(_CONTEXT[key])
        if name == VALUE:
            return owner or self.owner(key)
        measure = say(_MEASURES[name]) if name in _MEASURES else spaced(name)
        if id.startswith(AREA):
            return say("the {measure} in {room}", measure=measure, room=self.thing(id))
        return say("the {measure} of {device}", measure=measure, device=owner or self.owner(key))

    def subject(self, key: ReadingKey) -> str:
        """The device for what is on or off, as in "nothing is known of the lamp", and else the reading."""
        spec = self.spec(key)
        is_device = key[0] in self.layout.entities and key[0] != HOUSE and key not in _CONTEXT
        return self.owner(key) if is_device and (spec is None or spec.kind == "boolean") else self.reading(key)

    def spec(self, key: ReadingKey) -> PropertySpec | None:
        if key[0] == HOUSE and (declared := self.layout.declared_names.readings.get(f"{HOUSE}.{key[1]}")):
            return declared[1]
        entity = self.layout.entity(key[0])
        return entity.properties.get(key[1]) if entity else None

    def within(self, text: str) -> str:
        """A plugin's or a policy's own words, with labels in place of the names of the goal's devices."""
        names = sorted({*self.former.values(), *(self.layout.name(id) for id in self.former)}, key=len, reverse=True)
        text = as_typed(text)[1:]
        if not names:
            return text
        pattern = rf"(?:\b[Tt]he )?(?<![\w.])({'|'.join(map(re.escape, names))})(?!\w|\.\w)"
        return re.sub(pattern, lambda found: self.named(found[1]), text)
