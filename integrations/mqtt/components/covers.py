"""Covers and valves. `open` means not fully closed, so it is true while one is moving."""

from collections.abc import Mapping

from engine_sdk import ACTIVITY, IDLE, Value
from engine_sdk.properties import BOOLEAN, MOTOR, activity_of
from integrations.mqtt.components import values
from integrations.mqtt.components.base import CommandTopic, Known, Parameters, builds, level, send
from integrations.mqtt.components.controls import CommandedComponent, is_toggle
from integrations.mqtt.components.sensors import device_class
from integrations.mqtt.components.values import NOTHING, Scale
from integrations.mqtt.config import Config
from integrations.mqtt.payload import Publish

_STATES = ("stopped", "opening", "closing", "open", "closed")


class _Opening(CommandedComponent):
    def __init__(self, config: Config, entity_type: str) -> None:
        super().__init__(config, entity_type)
        self._open = config.payload("payload_open", "OPEN")
        self._close = config.payload("payload_close", "CLOSE")
        self._stop = config.payload("payload_stop", "STOP" if entity_type == "cover" else None)
        self.toggles = "open" if is_toggle(self._open, self._close) else None
        self._scale = Scale(*config.span("position_closed", "position_open", 0, 100))
        self._ends = {"position_closed": _plain(self._scale.zero), "position_open": _plain(self._scale.full)}
        named = ((config.payload(f"state_{state}", state), state) for state in _STATES)
        self._state_word = values.field("state", values.words(*named, others_ignored=True))

    def _read_activity(self, said: str) -> Value:
        state = self._state_word(said)
        return state if state is None or state is NOTHING else activity_of(str(state))

    def outcome(self, parameters: Parameters) -> Mapping[str, Value]:
        return opening_outcome(parameters)


def opening_outcome(parameters: Parameters) -> Mapping[str, Value]:
    if "position" in parameters:
        return {**parameters, "open": parameters["position"] > 0}
    return {**parameters, "position": 100 * parameters["open"]} if "open" in parameters else parameters


def _plain(number: float) -> float:
    return int(number) if number == int(number) else number


@builds("cover")
class MqttCover(_Opening):
    def __init__(self, config: Config) -> None:
        super().__init__(config, "cover")
        self._gate = device_class(config) in ("garage", "gate", "door")
        self._tilt_scale = Scale(*config.span("tilt_min", "tilt_max", 0, 100))
        self._ends |= {"tilt_min": _plain(self._tilt_scale.zero), "tilt_max": _plain(self._tilt_scale.full)}
        self._move = CommandTopic.of(config, "set_position_topic", "set_position_template")
        self._tilt = CommandTopic.of(config, "tilt_command_topic", "tilt_command_template")
        self.outlet = self.outlet and CommandTopic(self.outlet.topic)
        if self.outlet or self._move or self._tilt:
            self.family = "home.gate" if self._gate else "home.cover"
        self._state: Value = None
        self._position: Value = None

        state_topic = config.topic("state_topic")
        position_topic = config.topic("position_topic")
        # Old configs have one template, under either key, for whichever of the two topics they have.
        position = config.pick("position_template", *(() if state_topic else ("value_template",)), **self._ends)
        state = config.pick("value_template", *(() if position_topic else ("position_template",)))
        self._tells_state = state_topic is not None
        if position_topic or self._move:
            spec = level(self._scale.step / 2)
            self.reads("position", spec, position_topic, position, values.field("position", self._read_position))
        self.reads("open", BOOLEAN, state_topic, state, self._read_state)
        self.reads("open", BOOLEAN, position_topic, position, values.field("position", self._open_by_position))
        if (topic := config.topic("tilt_status_topic")) or self._tilt:
            spec = level(self._tilt_scale.step / 2)
            self.reads("tilt", spec, topic, config.pick("tilt_status_template", **self._ends), self._tilt_scale)
            within = values.field("tilt_position", self._tilt_scale, or_bare=False)
            self.reads("tilt", spec, position_topic, position, within)
        if state_topic:
            self.reads(ACTIVITY, MOTOR, state_topic, state, self._read_activity)

    def _read_position(self, said: str) -> Value:
        self._position = None
        self._position = self._scale(said)
        return self._position

    def _open_by_position(self, said: str) -> Value:
        if self._tells_state and (self._state not in (None, "stopped") or self._position is None):
            return NOTHING
        return None if (position := self._scale(said)) is None else position > 0

    def _read_state(self, said: str) -> Value:
        if (state := self._state_word(said)) is NOTHING:
            return state
        before = self._state
        self._state = state
        if state != "stopped":
            return None if state is None else state != "closed"
        if self._position is not None:
            return self._position != 0
        if before in ("open", "opening"):
            return True
        if before == "stopped":
            return NOTHING
        # A blind that stops while closing has most likely arrived. For a gate that is too much to assume.
        return False if before == "closed" or (before == "closing" and not self._gate) else None

    def command(self, parameters: Parameters, known: Known) -> list[Publish]:
        if parameters.get("stop"):
            return [send(self.outlet, "be stopped", self._stop)]
        messages = []
        if (position := self.outcome(parameters).get("position")) is not None:
            word = {100: self._open, 0: self._close}.get(position)  # type: ignore[arg-type]
            if self.outlet and word is not None and not (self._move and "position" in parameters):
                messages.append(send(self.outlet, "move", word))
            else:
                percent = round(float(position))
                raw = self._scale.raw(percent)
                messages.append(send(self._move, "move to that position", raw, position=percent, **self._ends))
        if "tilt" in parameters:
            tilt = round(parameters["tilt"])
            messages.append(send(self._tilt, "tilt", self._tilt_scale.raw(tilt), tilt_position=tilt, **self._ends))
        return messages


@builds("valve")
class MqttValve(_Opening):
    def __init__(self, config: Config) -> None:
        super().__init__(config, "valve")
        topic = config.topic("state_topic")
        pick = config.pick("value_template", **self._ends)
        self._positioned = config.flag("reports_position")
        if self._positioned:
            spec = level(self._scale.step / 2)
            self.reads("position", spec, topic, pick, values.field("position", self._read_position))
            self.reads("open", BOOLEAN, topic, pick, values.field("position", self._open_by_position))
        else:
            self.reads("open", BOOLEAN, topic, pick, self._read_state)
        if topic:
            self.reads(ACTIVITY, MOTOR, topic, pick, self._read_activity)

    def _read_activity(self, said: str) -> Value:
        activity = super()._read_activity(said)
        # One that reports its position says nothing more when it reaches an end.
        at_an_end = activity is NOTHING and self._positioned and said[:1].isdigit() and self._scale(said) in (0, 100)
        return IDLE if at_an_end else activity

    def _read_position(self, said: str) -> Value:
        return NOTHING if self._state_word(said) in _STATES and said[:1].isalpha() else self._scale(said)

    def _open_by_position(self, said: str) -> Value:
        if (position := self._read_position(said)) is NOTHING:
            return self._read_state(said)
        return None if position is None else position != 0

    def _read_state(self, said: str) -> Value:
        if (state := self._state_word(said)) == "stopped":
            return NOTHING
        return state if state is None or state is NOTHING else state != "closed"

    def command(self, parameters: Parameters, known: Known) -> list[Publish]:
        if parameters.get("stop"):
            return [send(self.outlet and CommandTopic(self.outlet.topic), "be stopped", self._stop)]
        position = round(parameters["position"]) if "position" in parameters else 100 * parameters["open"]
        if self._positioned:
            return [send(self.outlet, "move", self._scale.raw(position), position=position, **self._ends)]
        return [send(self.outlet, "move to that position", {100: self._open, 0: self._close}.get(position))]
