"""Phones and tags that tell where they are. Coordinates become `home` or `not_home` here, and go no further."""

import math
import re
from collections.abc import Mapping
from typing import Any

from engine_sdk import Place, Value
from engine_sdk.properties import TEXT
from integrations.mqtt.components import values
from integrations.mqtt.components.base import Component
from integrations.mqtt.components.values import NOTHING
from integrations.mqtt.config import Config
from integrations.mqtt.saved_state import SavedState

HOME = "home"
NOT_HOME = "not_home"
# In metres.
HOME_RADIUS = 100
WORST_ACCURACY = 250  # a fix that is vaguer cannot show that a phone is home
SURELY_AWAY = 10_000
_EARTH_RADIUS = 6_371_000
_COORDINATE = re.compile(r"\d[.,]\d{3}")


class Geofence:
    """Judges where one phone is.

    Many owners give the hub only their town's position, which is enough for the sun. So a phone that is in the
    neighbourhood counts as away only once it has been seen at home.
    """

    def __init__(self, place: Place, saved: SavedState, phone: str) -> None:
        self._place = place
        self._saved = saved
        self._phone = phone

    def by_region(self, inside: bool) -> Value:
        """The phone's own word about its region called home."""
        self._saved.set("seen_home", self._phone, "region")
        return HOME if inside else NOT_HOME

    def by_position(self, latitude: object, longitude: object, accuracy: object) -> Value:
        distance = self._distance(_number(latitude), _number(longitude))
        doubt = max(_number(accuracy) or 0, 0)
        seen = self._saved.get("seen_home", self._phone)
        if distance is None:
            return NOTHING
        if distance - doubt > HOME_RADIUS:
            return NOT_HOME if seen or distance - doubt > SURELY_AWAY else NOTHING
        if doubt > WORST_ACCURACY:
            return NOTHING
        self._saved.set("seen_home", self._phone, seen or "position")
        return HOME

    @property
    def has_region(self) -> bool:
        return self._saved.get("seen_home", self._phone) == "region"

    @property
    def has_position(self) -> bool:
        return self._place.latitude is not None

    def _distance(self, latitude: float | None, longitude: float | None) -> float | None:
        home = self._place
        if latitude is None or longitude is None or home.latitude is None or home.longitude is None:
            return None
        if abs(latitude) > 90 or abs(longitude) > 180 or latitude == longitude == 0:  # 0, 0 is a GPS with no fix
            return None
        east = ((longitude - home.longitude + 180) % 360 - 180) * math.cos(math.radians(home.latitude))
        return _EARTH_RADIUS * math.radians(math.hypot(latitude - home.latitude, east))


def _number(said: object) -> float | None:
    try:
        number = float(str(said))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


class Tracker(Component):
    """A `device_tracker`. Its state is `home`, `not_home` or the name of a place."""

    entity_type = "device_tracker"

    def __init__(self, config: Config, fence: Geofence) -> None:
        self._fence = fence
        self._states = values.words(
            (config.payload("payload_home", HOME), HOME),
            (config.payload("payload_not_home", NOT_HOME), NOT_HOME),
            (config.payload("payload_reset", "None"), None),
            others_ignored=True,
        )
        state = config.topic("state_topic")
        attributes = config.topic("json_attributes_topic")
        if state:
            self.reads("value", TEXT, state, config.pick("value_template"), self._state)
        else:
            self.reads("value", TEXT, attributes, config.pick("json_attributes_template"), self._position)
        self.private_topics = tuple({topic for topic in (attributes, "value_template" in config and state) if topic})

    def _state(self, said: str) -> Value:
        if (state := self._states(said)) is not NOTHING:
            return state
        if said.startswith("{"):
            return self._position(said)
        return NOTHING if _COORDINATE.search(said) else values.text(said)

    def _position(self, said: str) -> Value:
        fix: Mapping[str, Any] = values.fields(said) or {}
        return self._fence.by_position(fix.get("latitude"), fix.get("longitude"), fix.get("gps_accuracy"))
