"""Components with one command topic and one state."""

from engine_sdk import ACTIVITY, PropertySpec, ValueKind
from engine_sdk.properties import BOOLEAN, MOTOR, PRESSED, TEXT, activity_of
from engine_sdk.units import Unit, unit_for
from integrations.mqtt.components import values
from integrations.mqtt.components.base import (
    CommandRefusedError,
    CommandTopic,
    Component,
    Known,
    Parameters,
    builds,
    choice,
    chosen,
    send,
)
from integrations.mqtt.components.sensors import device_class
from integrations.mqtt.config import Config
from integrations.mqtt.payload import Publish


def is_toggle(one: str | None, other: str | None) -> bool:
    return (one is not None and one == other) or "toggle" in (str(one).lower(), str(other).lower())


class CommandedComponent(Component):
    """A component that its `command_topic` commands. Without one it is only read."""

    def __init__(self, config: Config, entity_type: str) -> None:
        self.entity_type = entity_type
        self.outlet = CommandTopic.of(config, "command_topic", "command_template")
        self.optimistic = config.flag("optimistic")
        if self.outlet:
            self.family = f"home.{entity_type}"


@builds("button")
class MqttButton(CommandedComponent):
    def __init__(self, config: Config, payload: str | None = None) -> None:
        super().__init__(config, "button")
        self._payload = config.payload("payload_press", "PRESS") if payload is None else payload
        self.has("pressed", PRESSED)

    def command(self, parameters: Parameters, known: Known) -> list[Publish]:
        return [send(self.outlet, "be pressed", self._payload)]


class MqttSwitch(CommandedComponent):
    def __init__(self, config: Config) -> None:
        super().__init__(config, "switch")
        self._on = config.payload("payload_on", "ON")
        self._off = config.payload("payload_off", "OFF")
        self.toggles = "on" if is_toggle(self._on, self._off) else None
        parse = values.on_off(config.payload("state_on") or self._on, config.payload("state_off") or self._off)
        self.reads("on", BOOLEAN, config.topic("state_topic"), config.pick("value_template"), parse)

    def command(self, parameters: Parameters, known: Known) -> list[Publish]:
        return [send(self.outlet, "be switched that way", self._on if parameters["on"] else self._off)]


@builds("switch")
def switch(config: Config) -> Component:
    """A switch that is sent the same for on and for off is really a button, though it may show a state."""
    on = config.payload("payload_on", "ON")
    if on is None or on != config.payload("payload_off", "OFF"):
        return MqttSwitch(config)
    button = MqttButton(config, on)
    if topic := config.topic("state_topic"):
        parse = values.on_off(config.payload("state_on", "ON"), config.payload("state_off", "OFF"))
        button.reads("on", BOOLEAN, topic, config.pick("value_template"), parse)
    return button


@builds("lock")
class MqttLock(CommandedComponent):
    def __init__(self, config: Config) -> None:
        super().__init__(config, "lock")
        self._lock = config.payload("payload_lock", "LOCK")
        self._unlock = config.payload("payload_unlock", "UNLOCK")
        self.toggles = "locked" if is_toggle(self._lock, self._unlock) else None
        # A bolt that is moving or jammed is neither locked nor known to be open.
        meanings = {"locked": True, "unlocked": False, "open": False, "opening": False}
        states = {
            state: config.payload(f"state_{state}", state.upper())
            for state in (*meanings, "locking", "unlocking", "jammed")
        }
        topic = config.topic("state_topic")
        pick = config.pick("value_template")
        reset = config.payload("payload_reset")
        parse = values.words(*((word, meanings.get(state)) for state, word in states.items()), (reset, None))
        self.reads("locked", BOOLEAN, topic, pick, parse)
        if topic:
            activities = ((word, activity_of(state)) for state, word in states.items())
            self.reads(ACTIVITY, MOTOR, topic, pick, values.words(*activities, (reset, None), others_ignored=True))

    def command(self, parameters: Parameters, known: Known) -> list[Publish]:
        return [send(self.outlet, "do that", self._lock if parameters["locked"] else self._unlock, code=None)]


@builds("number")
class MqttNumber(CommandedComponent):
    def __init__(self, config: Config) -> None:
        super().__init__(config, "number")
        kind = device_class(config)
        self._unit = unit = unit_for(config.text("unit_of_measurement"), kind)
        if unit.zero and kind != "temperature":  # it may as well be an offset, so leave it in the device's unit
            self._unit = unit = Unit("°F")
        low, high = sorted((config.number("min", 0), config.number("max", 100)))
        self.limits = {"value": (unit.ours(low), unit.ours(high))}
        step = config.positive("step", 0) * unit.factor
        spec = PropertySpec(ValueKind.NUMBER, unit.name, tolerance=step / 2, step=step or None)
        parse = values.measure(unit, spec)
        reset = config.payload("payload_reset")
        resetting = parse if reset is None else lambda said: None if said == reset else parse(said)
        self.reads("value", spec, config.topic("state_topic"), config.pick("value_template"), resetting)

    def command(self, parameters: Parameters, known: Known) -> list[Publish]:
        value = self._unit.theirs(parameters["value"])
        return [send(self.outlet, "be set", int(value) if value.is_integer() else value)]


@builds("select")
class MqttSelect(CommandedComponent):
    def __init__(self, config: Config) -> None:
        super().__init__(config, "select")
        self._options = config.words("options")
        parse = values.one_of(self._options, others_ignored=True)
        self.reads("value", choice(self._options), config.topic("state_topic"), config.pick("value_template"), parse)

    def command(self, parameters: Parameters, known: Known) -> list[Publish]:
        return [send(self.outlet, "be set", chosen(self._options, parameters["value"]))]


@builds("vacuum")
class MqttVacuum(CommandedComponent):
    def __init__(self, config: Config) -> None:
        super().__init__(config, "vacuum")
        features = config.words("supported_features")
        self._orders = {
            order: config.payload(f"payload_{order}", order)
            for order in ("start", "pause", "stop", "return_to_base", "locate")
            if not features or order.replace("to_base", "home") in features
        }
        parse = values.field("state", values.text)
        self.reads("state", TEXT, config.topic("state_topic"), config.pick("value_template"), parse)

    def command(self, parameters: Parameters, known: Known) -> list[Publish]:
        if parameters["command"] not in self._orders:
            raise CommandRefusedError(f"it takes only {', '.join(self._orders) or 'other orders'}")
        return [send(self.outlet, "do that", self._orders[parameters["command"]])]
