"""The channels that a program can declare. A name is at most 32 bytes, and has no "|" in it.

An output is a `machine.Pin`, or a `machine.Signal` with `invert=True` for a relay board that wants a low level.
A measure is a function that returns a number, or None if the sensor fails. It must take well under a second.
"""

import math
import time

from . import channel
from .channel import DONE, FAILED, MINUTE, NO_FAULT, OK, OUT_OF_LIMITS, OVERHEATED, RUNNING, SENSOR_FAULT, UNKNOWN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from machine import ADC, PWM, Pin

    Measure = Callable[[], float | None]

_MAX_FADE = 60 * MINUTE
_THERMOSTAT_SAMPLES_APART = 250
_SENSOR_SAMPLES_APART = 1000
_CONTACT_SETTLES_IN = 20


def thermistor(adc: "ADC", beta: float = 3950) -> float | None:
    """In °C, from a 10 kΩ NTC thermistor between the pin and ground, with 10 kΩ from the pin to 3.3 V."""
    level = sum(adc.read_u16() for _ in range(8)) / 8 / 65535
    if not 0.01 < level < 0.99:  # shorted, or open
        return None
    return 1 / (1 / 298.15 + math.log(level / (1 - level)) / beta) - 273.15


def _scaled(measure: "Measure", divisor: int) -> int:
    try:
        value = measure()
    except OSError:  # as a sensor on a bus that does not answer does
        return UNKNOWN
    return round(value * divisor) if value is not None and abs(value * divisor) < 2e9 else UNKNOWN


class Switch(channel.Channel):
    kind = channel.SWITCH
    maximum = 1

    def __init__(
        self, name: str, output: "Pin", max_lease: int = MINUTE, max_run: int = 0, rest: int = 0, safe_on: bool = False
    ) -> None:
        super().__init__(name, max_lease, max_run, rest)
        self._output = output
        self.safe = int(safe_on)
        self.go_safe()

    def step(self, elapsed: int) -> None:
        if self.status == RUNNING and self.target == self.safe:
            self.end(DONE)
        if self.value != self.target:
            self._drive(self.target)

    def go_safe(self) -> None:
        self._drive(self.safe)

    def _drive(self, level: int) -> None:
        self._output.value(level)
        self.target = level
        self.value = level
        self.driven = bool(level)


class Valve(Switch):
    """Closed unless a job holds it open. A timed run may have a lease as long as itself, and so outlasts the hub."""

    kind = channel.VALVE

    def __init__(self, name: str, output: "Pin", max_open: int, rest: int) -> None:
        super().__init__(name, output, max_open, max_open, rest)


class Dimmer(channel.Channel):
    """Levels are percent."""

    kind = channel.DIMMER
    unit = "%"
    safe = 0

    def __init__(self, name: str, pwm: "PWM", brightest: int = 100, max_lease: int = MINUTE) -> None:
        super().__init__(name, max_lease)
        self._pwm = pwm
        self.maximum = min(brightest, 100)
        self._duty = self._from = self._fade = self._fade_left = 0
        self.go_safe()

    def start(self, target: int, detail: int) -> int:
        if detail > _MAX_FADE:
            return OUT_OF_LIMITS
        self._from = self._duty
        self._fade = detail
        self._fade_left = detail
        return OK

    def step(self, elapsed: int) -> None:
        if self.status != RUNNING:
            return
        self.urgent |= 0 < self._fade_left <= elapsed
        self._fade_left = max(self._fade_left - elapsed, 0)
        to = self.target * 65535 // 100
        duty = to + (self._from - to) * self._fade_left // self._fade if self._fade_left else to
        if duty != self._duty:
            self._shine(duty)
        if not (self.target or duty):
            self.end(DONE)

    def go_safe(self) -> None:
        self.target = 0
        self._shine(0)

    def _shine(self, duty: int) -> None:
        self._pwm.duty_u16(duty)
        self._duty = duty
        self.value = (duty * 100 + 32767) // 65535
        self.driven = duty > 0


class Thermostat(channel.Channel):
    """Heats from `band` below the setpoint to `band` above it, for setpoints from `lowest` to `highest`, in °C.

    At `cut_out` the job ends, and none begins until it has cooled to `highest`. `min_cycle` is the least time on,
    and off; going safe does not wait for it.
    """

    kind = channel.THERMOSTAT
    unit = "°C"
    divisor = 100
    resolution = 15

    def __init__(
        self,
        name: str,
        heater: "Pin",
        measure: "Measure",
        *,
        lowest: float,
        highest: float,
        band: float,
        cut_out: float,
        min_cycle: int,
        max_lease: int = MINUTE,
    ) -> None:
        super().__init__(name, max_lease)
        self._heater = heater
        self._measure = measure
        self.minimum, self.maximum, self._band, self._cut_out = (
            round(number * self.divisor) for number in (lowest, highest, band, cut_out)
        )
        self.target = self.minimum
        self._sample_left = 0
        self._cycle_left = self._min_cycle = min_cycle  # it may have been on until this boot
        heater.value(0)

    def start(self, target: int, detail: int) -> int:
        return channel.FAULT if self.fault else OK

    def stop(self, target: int) -> int:
        super().stop(target)
        if not self.minimum <= target <= self.maximum:
            return OUT_OF_LIMITS
        self.target = target
        return OK

    def step(self, elapsed: int) -> None:
        self._cycle_left = max(self._cycle_left - elapsed, 0)
        self._sample_left -= elapsed
        if self._sample_left <= 0:
            self._sample()
        if self.status == RUNNING and self.fault:
            self.end(FAILED)
        elif self.status == RUNNING and not self._cycle_left:
            self._heat(self.value < self.target + self._band if self.driven else self.value <= self.target - self._band)

    def go_safe(self) -> None:
        self._heat(False)

    def _sample(self) -> None:
        self._sample_left = _THERMOSTAT_SAMPLES_APART
        self.value = value = _scaled(self._measure, self.divisor)
        cooling = self.fault == OVERHEATED and (value == UNKNOWN or value > self.maximum)
        fault = OVERHEATED if cooling or value >= self._cut_out else SENSOR_FAULT if value == UNKNOWN else NO_FAULT
        self.urgent |= fault != self.fault
        self.fault = fault

    def _heat(self, on: bool) -> None:
        if on != self.driven:
            self._heater.value(on)
            self.driven = on
            self._cycle_left = self._min_cycle
            self.urgent = True


class Counter(channel.Channel):
    """Counts the times that a contact or an open collector pulls the pin to ground. The hub keeps the total."""

    kind = channel.COUNTER

    def __init__(
        self, name: str, pin: "Pin", quantity: str, unit: str, pulses_per_unit: int, debounce_micros: int = 500
    ) -> None:
        super().__init__(name, max_lease=0)
        self.quantity = quantity
        self.unit = unit
        self.divisor = pulses_per_unit
        self._debounce = debounce_micros
        self._high = pin.value()
        self._edge_at: int | None = None
        pin.irq(self._edge, pin.IRQ_FALLING | pin.IRQ_RISING)

    def _edge(self, pin: "Pin") -> None:
        """A pulse begins with the first edge after the pin has been steadily high, so a bounce adds none."""
        now = time.ticks_us()  # type: ignore[attr-defined]
        bounce = self._edge_at is not None and 0 <= time.ticks_diff(now, self._edge_at) < self._debounce  # type: ignore[attr-defined]
        if self._high and not bounce:
            self.value += 1
        self._high = pin.value()
        self._edge_at = now


class Sensor(channel.Channel):
    """Measures once a second, in thousandths of its unit, and reports a change of `resolution` or more."""

    kind = channel.SENSOR
    divisor = 1000

    def __init__(self, name: str, measure: "Measure", quantity: str, unit: str, resolution: float = 0.1) -> None:
        super().__init__(name, max_lease=0)
        self.quantity = quantity
        self.unit = unit
        self.resolution = max(round(resolution * self.divisor), 1)
        self._measure = measure
        self._sample_left = 0

    def step(self, elapsed: int) -> None:
        self._sample_left -= elapsed
        if self._sample_left <= 0:
            self._sample_left, self.value = _SENSOR_SAMPLES_APART, _scaled(self._measure, self.divisor)
            self.fault = SENSOR_FAULT if self.value == UNKNOWN else NO_FAULT


class Contact(channel.Channel):
    """True while the pin is high: a reed switch to ground on an open door, or a motion sensor that sees someone."""

    kind = channel.CONTACT
    maximum = 1

    def __init__(self, name: str, pin: "Pin", quantity: str) -> None:
        super().__init__(name, max_lease=0)
        self.quantity = quantity
        self._pin = pin
        self.value = pin.value()
        self._differed_for = 0

    def step(self, elapsed: int) -> None:
        self._differed_for = 0 if self._pin.value() == self.value else self._differed_for + elapsed
        if self._differed_for >= _CONTACT_SETTLES_IN:
            self.value = 1 - self.value
            self._differed_for = 0
            self.urgent = True
