"""What all lights share: brightness on a scale, white in mireds or kelvin, and colour in some mode."""

import abc
import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from engine_sdk import PropertySpec, Value, colour
from engine_sdk.properties import COLOR_TEMPERATURE
from integrations.mqtt.components import values
from integrations.mqtt.components.base import CommandRefusedError, Component, Known, Parameters
from integrations.mqtt.components.values import NOTHING, Scale
from integrations.mqtt.config import Config
from integrations.mqtt.payload import Publish, UnreadableError


@dataclass(frozen=True, slots=True)
class Whites:
    """The colour temperatures that a light can make, in kelvin, and how it counts them."""

    warmest: float
    coolest: float
    in_kelvin: bool = False

    @classmethod
    def of(cls, config: Config) -> "Whites":
        warmest = config.positive("min_kelvin", 1e6 / config.positive("max_mireds", 500))
        coolest = config.positive("max_kelvin", 1e6 / config.positive("min_mireds", 153))
        warmest, coolest = sorted(min(max(end, 1000), 20_000) for end in (warmest, coolest))
        return cls(warmest, coolest, config.flag("color_temp_kelvin"))

    def __call__(self, said: str) -> Value:
        if not (value := values.number(said)):
            return None
        if not 500 <= (kelvin := value if self.in_kelvin else 1e6 / value) <= 50_000:
            raise UnreadableError("the value is not a colour temperature")
        return round(kelvin)

    def raw(self, kelvin: float) -> int:
        kelvin = min(max(kelvin, self.warmest), self.coolest)
        return round(kelvin) if self.in_kelvin else math.floor(1e6 / kelvin + 1e-6)

    @property
    def limits(self) -> tuple[float, float]:
        """Return the range as the box gives it: a lamp that ends at 454 mireds, or 2203 K, is sold as 2200 K."""
        warmest, coolest = (round(end / 50) * 50 for end in (self.warmest, self.coolest))
        return min(warmest, int(self.warmest)), max(coolest, int(self.coolest))

    @property
    def spec(self) -> PropertySpec:
        one_mired = math.ceil(self.coolest**2 / 1e6)
        return dataclasses.replace(COLOR_TEMPERATURE, tolerance=max(COLOR_TEMPERATURE.tolerance, min(one_mired, 100)))


class MqttLight(Component, abc.ABC):
    """The base of the three light schemas, which handles brightness, white and colour."""

    entity_type = "light"
    scale = Scale(0, 255)
    whites = Whites(2000, 6535)
    color_mode = ""
    """The mode in which it is sent colours."""
    _commanded_color: str | None = None

    def has_whites(self, whites: Whites) -> PropertySpec:
        self.whites, self.limits = whites, {**self.limits, "color_temperature": whites.limits}
        return whites.spec

    def read_brightness(self, said: str) -> Value:
        level = self.scale(said)
        return NOTHING if level == 0 else level  # what a light says while off; it comes back on at its old level

    def raw_brightness(self, level: float) -> int:
        return max(self.scale.raw(level), 1)

    def read_color(self, channels: Sequence[object], mode: str) -> Value:
        numbers = [values.number(str(channel).strip()) for channel in channels]
        if None in numbers:
            return None
        try:
            color = colour.decode([number or 0 for number in numbers], mode)
            commanded = self._commanded_color
        except ValueError as error:
            raise UnreadableError(*error.args) from None
        return commanded if color and commanded and colour.resembles(color, commanded, self.color_mode) else color

    def command(self, parameters: Parameters, known: Known) -> list[Publish]:
        if parameters.get("on") is False:
            return self.turn_off(parameters)
        for name in "brightness", "color_temperature", "color":
            if name in parameters and name not in self.properties:
                raise CommandRefusedError(f"it has no {name.replace('_', ' ')}")
        self._commanded_color = parameters.get("color", self._commanded_color)
        return self.turn_on(parameters, known)

    def outcome(self, parameters: Parameters) -> Mapping[str, Value]:
        return {"on": False} if parameters.get("on") is False else {**parameters, "on": True}

    @abc.abstractmethod
    def turn_on(self, parameters: Parameters, known: Known) -> list[Publish]: ...

    @abc.abstractmethod
    def turn_off(self, parameters: Parameters) -> list[Publish]: ...
