"""Each kind of ESPHome entity: its properties, what its states say, and how it is commanded."""

from collections.abc import Mapping

import aioesphomeapi as api

from integrations.esphome.kinds import climate, light, motors, plain
from integrations.esphome.kinds.kind import Kind

__all__ = ["KINDS", "Kind"]

KINDS: Mapping[type[api.EntityInfo], type[Kind]] = {
    api.BinarySensorInfo: plain.BinarySensor,
    api.ButtonInfo: plain.Button,
    api.ClimateInfo: climate.Climate,
    api.CoverInfo: motors.Cover,
    api.EventInfo: plain.Event,
    api.FanInfo: motors.Fan,
    api.LightInfo: light.Light,
    api.LockInfo: motors.Lock,
    api.NumberInfo: plain.Number,
    api.SelectInfo: plain.Select,
    api.SensorInfo: plain.Sensor,
    api.SwitchInfo: plain.Switch,
    api.TextInfo: plain.Text,
    api.TextSensorInfo: plain.TextSensor,
    api.ValveInfo: motors.Valve,
    api.WaterHeaterInfo: climate.WaterHeater,
}
