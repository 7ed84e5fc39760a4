"""One service as controllers use it: its reads, its writes and its events."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from typing import Any

from pyhap.characteristic import PROP_MAX_VALUE, PROP_MIN_VALUE, PROP_VALID_VALUES, Characteristic
from pyhap.const import HAP_SERVER_STATUS
from pyhap.context import CharReadContext, ServiceWriteContext
from pyhap.delegates import CharacteristicDelegate, ServiceDelegate
from pyhap.errors import HapStatusError
from pyhap.service import Service as HapService

from engine_sdk import AVAILABLE, Value
from engine_sdk.house import CommandStatus, House, HouseReading
from integrations.homekit.driver import Driver
from integrations.homekit.services.base import Service, Values
from integrations.homekit.services.switches import TriggerService

ANSWER_WITHIN = 8.5
"""Apple Home waits for 10 seconds, and the library for 9."""
STANDSTILL_SECONDS = 60.0
"""A device that has been on its way for this long without a word is taken to have stopped."""
SETTLE_SECONDS = 0.5
"""The Home app ignores an event that comes together with the answer to its write."""
OWN_NAME = "ConfiguredName"
PRESS = "ProgrammableSwitchEvent"

log = logging.getLogger(__name__)


def _no_response() -> HapStatusError:
    return HapStatusError(HAP_SERVER_STATUS.SERVICE_COMMUNICATION_FAILURE)


class ServiceEndpoint(ServiceDelegate):
    """Connects one HomeKit service's reads, writes and events to the house."""

    def __init__(self, driver: Driver, house: House, hap: HapService) -> None:
        self.service: Service | None = None
        """None while its part is missing."""
        self._driver = driver
        self._house = house
        self._hap = hap
        self._characteristics = {
            str(characteristic.display_name): characteristic for characteristic in hap.characteristics
        }
        self._told: Values = {name: characteristic.value for name, characteristic in self._characteristics.items()}
        """The last value that controllers were given of each characteristic."""
        self._unknown: set[str] = set()
        self._heard = asyncio.Event()
        self._timers: dict[Callable[[], None], asyncio.TimerHandle] = {}
        hap.delegate = self
        for name, characteristic in self._characteristics.items():
            if name not in ("Name", OWN_NAME, PRESS):
                characteristic.delegate = _CharacteristicReader(self)

    def close(self) -> None:
        self.service = None
        for timer in self._timers.values():
            timer.cancel()

    def read(self, name: str) -> Value:
        values = self.service.values() if self.service else {name: None}
        if name not in values:
            return self._told[name]
        if values[name] is None:
            self._unknown.add(name)
            raise _no_response()
        return values[name]

    def refresh(self) -> None:
        """Tell controllers what has changed, and what is known again, which ends their "No Response"."""
        for name, value in (self.service.values() if self.service else {}).items():
            if (characteristic := self._characteristics.get(name)) is None:
                continue
            if value is None:
                self._unknown.add(name)
                continue
            characteristic.value = value = characteristic.to_valid_value(value)
            if value != self._told[name] or name in self._unknown:
                self._told[name] = value
                self._unknown.discard(name)
                characteristic.notify()

    def hear(self, reading: HouseReading, now: float) -> None:
        if self.service is None:
            return
        press = self.service.heard(reading.property, reading.value, now)
        if press is not None:
            self._characteristics[PRESS].set_value(press)
        if self.service.aim:
            self._later(STANDSTILL_SECONDS, self._give_up_aim)
        self._heard.set()

    async def on_set(self, values: Mapping[Characteristic, Any], context: ServiceWriteContext) -> None:
        if context.client_uuid not in self._driver.state.paired_clients:
            raise HapStatusError(HAP_SERVER_STATUS.INSUFFICIENT_AUTHORIZATION)
        if not all(_is_valid(characteristic, value) for characteristic, value in values.items()):
            raise HapStatusError(HAP_SERVER_STATUS.INVALID_VALUE_IN_REQUEST)
        written = {str(characteristic.display_name): value for characteristic, value in values.items()}
        own_name = written.pop(OWN_NAME, None)
        try:
            if written:
                async with asyncio.timeout(ANSWER_WITHIN):
                    await self._write(written)
        except TimeoutError:
            raise _no_response() from None
        except HapStatusError:
            raise
        except Exception:
            log.exception("A write from HomeKit failed")  # the library's own log is off
            raise
        finally:
            # Whatever came of it, the controller that wrote is told how things are.
            self._unknown |= written.keys()
            self._later(SETTLE_SECONDS, self.refresh)
        shown = self.service.values() if self.service else {}
        self._told |= {name: value for name, value in written.items() if name not in shown}
        if own_name is not None:
            assert self._hap.broker and self._hap.broker.aid
            self._driver.accessory_state(self._hap.broker.aid)[str(self._hap.unique_id)] = own_name[:64]
            self._driver.async_persist()

    async def _write(self, written: Mapping[str, float]) -> None:
        service = self.service
        if service is None or not self._house.read(service.part.id, AVAILABLE):
            raise _no_response()
        parameters = service.parameters(written)
        if not (written["On"] if isinstance(service, TriggerService) else parameters):
            return
        aim = service.aim = {name: value for name, value in parameters.items() if name in service.follows}
        status = CommandStatus.FAILED
        try:
            status = (await self._house.command(service.part.id, parameters)).status
            if status is CommandStatus.UNDER_WAY and service.awaits_arrival:
                status = CommandStatus.FAILED  # unless it arrives in time
                status = await self._arrival(service, aim)
        finally:
            if status is CommandStatus.UNDER_WAY:
                self._later(STANDSTILL_SECONDS, self._give_up_aim)
            else:
                service.aim = {}
        cannot_be_confirmed = not parameters.keys().isdisjoint({"pressed", "stop"})
        if status is CommandStatus.UNCONFIRMED and cannot_be_confirmed:
            return
        if status not in (CommandStatus.CONFIRMED, CommandStatus.UNDER_WAY):
            raise _no_response()

    async def _arrival(self, service: Service, aim: Values) -> CommandStatus:
        while service.aim:
            self._heard.clear()
            await self._heard.wait()
        arrived = all(service.reading(name) == value for name, value in aim.items())
        return CommandStatus.CONFIRMED if arrived else CommandStatus.FAILED

    def _give_up_aim(self) -> None:
        if self.service:
            self.service.aim = {}
            self.refresh()

    def _later(self, seconds: float, call: Callable[[], None]) -> None:
        """Call `call` after some seconds, replacing an earlier timer for the same call."""
        if call in self._timers:
            self._timers[call].cancel()
        self._timers[call] = asyncio.get_running_loop().call_later(seconds, call)


class _CharacteristicReader(CharacteristicDelegate):
    def __init__(self, endpoint: ServiceEndpoint) -> None:
        self._endpoint = endpoint

    async def on_get(self, context: CharReadContext) -> Value:
        return self._endpoint.read(str(context.characteristic.display_name))


def _is_valid(characteristic: Characteristic, value: object) -> bool:
    """The library would take any text for true, and move a number that is out of range to the end of it."""
    properties = characteristic.properties
    if characteristic.display_name == OWN_NAME:
        return isinstance(value, str)
    if not isinstance(value, int | float):
        return False
    if PROP_VALID_VALUES in properties:
        return value in properties[PROP_VALID_VALUES].values()
    if PROP_MIN_VALUE not in properties:
        return value in (0, 1)
    return bool(properties[PROP_MIN_VALUE] - 0.01 <= value <= properties[PROP_MAX_VALUE] + 0.01)  # 32-bit floats
