"""Thermostats, water heaters and humidifiers. HomeKit shows each together with what it measures."""

import math

from engine_sdk import Value
from engine_sdk.house import HousePart
from integrations.homekit.services.base import Characteristics, Read, Service, Values, Written, either, only
from integrations.homekit.services.sensors import ANY_TEMPERATURE

OFF, HEAT, COOL, AUTO = range(4)
HUMIDIFIER = 1
DEHUMIDIFIER = 2
INACTIVE = 0
HUMIDIFYING = 2
DEHUMIDIFYING = 3
USUAL_SETPOINTS = {"climate": (5.0, 35.0), "water_heater": (30.0, 80.0)}
# The modes that HomeKit's stand for. A write chooses the first that the device has.
_MODES = {
    OFF: ("off",),
    HEAT: ("heat", "eco", "heat_pump", "electric", "gas", "performance", "high_demand", "on", "emergency_heating"),
    COOL: ("cool",),
    AUTO: ("heat_cool", "auto"),
}
_ACTIONS: dict[Value, int] = {"heating": HEAT, "preheating": HEAT, "cooling": COOL}


class ThermostatService(Service):
    type = "Thermostat"

    def __init__(self, part: HousePart, read: Read, thermometer: HousePart) -> None:
        super().__init__(part, read)
        self.sources.add(thermometer.id)
        self._thermometer = thermometer
        options = part.properties["mode"].options if self.has("mode") else ()
        self._modes = {state: mode for state, modes in _MODES.items() for mode in reversed(modes) if mode in options}
        fixed = COOL if part.attributes.get("does") in ("cool", "lower") else HEAT
        self._states = sorted(self._modes) if self._modes.keys() - {OFF} else [*self._modes, fixed]

    def characteristics(self) -> Characteristics:
        low, high = self.part.limits.get("setpoint", USUAL_SETPOINTS[self.part.kind])
        return {
            "CurrentHeatingCoolingState": {},
            "TargetHeatingCoolingState": only(*self._states),
            "CurrentTemperature": ANY_TEMPERATURE,
            # In tenths whatever the device's step is, since whole degrees Fahrenheit fall between half degrees Celsius.
            "TargetTemperature": {"minValue": math.ceil(low * 10) / 10, "maxValue": math.floor(high * 10) / 10},
            "TemperatureDisplayUnits": {},
        } | ({"CurrentRelativeHumidity": {}} if self.has("humidity") else {})

    def values(self) -> Values:
        state = self._state()
        setpoint = self.number("setpoint")
        values: Values = {
            "TargetHeatingCoolingState": state,
            "CurrentHeatingCoolingState": None if state is None else _ACTIONS.get(self.reading("action"), OFF),
            "CurrentTemperature": self.number("temperature", self._thermometer),
            "CurrentRelativeHumidity": self.number("humidity"),
        }
        return values if setpoint is None and state == OFF else values | {"TargetTemperature": setpoint}

    def parameters(self, written: Written) -> Values:
        parameters: Values = {}
        if (state := written.get("TargetHeatingCoolingState")) is not None and self.has("mode"):
            mode = self.reading("mode")
            stays = mode in _MODES[int(state)] and mode != "emergency_heating"
            options = self.part.properties["mode"].options
            other = next((option for option in options if option != "off"), None)
            if chosen := mode if stays else self._modes.get(int(state), other):
                parameters["mode"] = chosen
        if "TargetTemperature" in written:
            parameters["setpoint"] = self.within_limits("setpoint", round(written["TargetTemperature"], 1))
        return parameters

    def _state(self) -> int | None:
        if not self.has("mode"):
            return self._states[0] if self.reading("available") else None
        if (mode := self.reading("mode")) is None:
            return None
        known = (state for state in self._states if mode in _MODES[state])
        # An air conditioner that dries or only blows is running, and HomeKit's nearest word for that is cooling.
        return next(known, COOL if COOL in self._states else self._states[-1])


class HumidifierService(Service):
    type = "HumidifierDehumidifier"

    def __init__(self, part: HousePart, read: Read, hygrometer: HousePart) -> None:
        super().__init__(part, read)
        self.sources.add(hygrometer.id)
        self._hygrometer = hygrometer
        self._dries = part.attributes.get("does") == "dry"
        self._threshold = f"RelativeHumidity{'Dehumidifier' if self._dries else 'Humidifier'}Threshold"

    def characteristics(self) -> Characteristics:
        return {
            "Active": {},
            "CurrentRelativeHumidity": {},
            "CurrentHumidifierDehumidifierState": {},
            "TargetHumidifierDehumidifierState": only(DEHUMIDIFIER if self._dries else HUMIDIFIER),
        } | ({self._threshold: {}} if self.has("target_humidity") else {})

    def values(self) -> Values:
        on = self.reading("on")
        return {
            "Active": either(on),
            "CurrentRelativeHumidity": self.number("humidity", self._hygrometer),
            "CurrentHumidifierDehumidifierState": either(on, DEHUMIDIFYING if self._dries else HUMIDIFYING, INACTIVE),
            self._threshold: self.number("target_humidity"),
        }

    def parameters(self, written: Written) -> Values:
        parameters: Values = {"on": bool(written["Active"])} if "Active" in written else {}
        if self._threshold in written:
            parameters["target_humidity"] = self.within_limits("target_humidity", written[self._threshold])
        return parameters
