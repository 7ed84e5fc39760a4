"""What every channel has: limits, a job, a lease and a safe state.

Times are milliseconds, and count down by what has elapsed, so nothing here minds when the board's clock wraps.
"""

import struct

UNKNOWN = -(2**31)
SECOND = 1000
MINUTE = 60_000

SWITCH, VALVE, DIMMER, THERMOSTAT, COUNTER, SENSOR, CONTACT, ARM = range(1, 9)
OK, NO_SESSION, MALFORMED, NO_CHANNEL, READ_ONLY, OUT_OF_LIMITS, RESTING, FAULT, BUSY = range(9)
IDLE, RUNNING, DONE, STOPPED, LAPSED, OVERRAN, FAILED = range(7)
NO_FAULT, SENSOR_FAULT, OVERHEATED, NOTHING_THERE, OBSTRUCTED = range(5)

_REPORTS_APART = 250


class Channel:
    """A `max_run` of 0 is no limit; once it is reached, the channel takes no job for `rest`."""

    kind = 0
    quantity = unit = options = ""
    divisor = 1
    minimum = maximum = 0
    safe = UNKNOWN
    resolution = 1  # a smaller change of value is no news

    def __init__(self, name: str, max_lease: int = MINUTE, max_run: int = 0, rest: int = 0) -> None:
        self.name = name
        self.max_lease = max_lease
        self.max_run = max_run
        self.rest = rest
        self.status = IDLE
        self.fault = NO_FAULT
        self.driven = False
        self.job = self.target = self.value = 0
        self.urgent = False  # report at once
        self._lease = self._lease_left = self._allowance_left = self._rest_left = self._quiet_left = 0
        self._run_left = 0  # 0 while the job has no end of its own
        self._reported = 0

    def step(self, elapsed: int) -> None:
        pass

    def start(self, target: int, detail: int) -> int:
        """The job is within the limits. It begins unless this refuses it."""
        return OK

    def go_safe(self) -> None:
        pass

    def tick(self, elapsed: int) -> None:
        self._quiet_left = max(self._quiet_left - elapsed, 0)
        self._rest_left = max(self._rest_left - elapsed, 0)
        if self.status == RUNNING:
            due = 0 < self._run_left <= elapsed
            self._run_left = max(self._run_left - elapsed, 0)
            self._lease_left = max(self._lease_left - elapsed, 0)
            self._allowance_left = max(self._allowance_left - elapsed, 0)
            overran = self.max_run and not self._allowance_left
            if overran:
                self._rest_left = self.rest
            if due or overran or not self._lease_left:
                self.end(DONE if due else OVERRAN if overran else LAPSED)
        self.step(elapsed)

    def accept(self, job: int, target: int, lease: int, run: int, detail: int) -> int:
        if not self.max_lease:
            return READ_ONLY
        if not (self.minimum <= target <= self.maximum and 0 < lease <= self.max_lease) or 0 < self.max_run < run:
            return OUT_OF_LIMITS
        if self._rest_left and target != self.safe:
            return RESTING
        code = self.start(target, detail)
        if code == OK:
            if self.status != RUNNING:  # a job that follows another does not start the run over
                self._allowance_left = self.max_run
            self.status = RUNNING
            self.job = job
            self.target = target
            self._lease = lease
            self._lease_left = lease
            self._run_left = run
            self.step(0)
        return code

    def stop(self, target: int) -> int:
        if not self.max_lease:
            return READ_ONLY
        if self.status == RUNNING:
            self.end(STOPPED)
        return OK

    def renew(self) -> None:
        self._lease_left = self._lease
        self.urgent = True

    def end(self, status: int) -> None:
        self.status = status
        self.urgent = True
        self.go_safe()

    def describe(self) -> bytes:
        limits = self.minimum, self.maximum, self.safe, self.max_run, self.max_lease
        text = "|".join((self.name, self.quantity, self.unit, self.options))
        return struct.pack("<BIiiiII", self.kind, self.divisor, *limits) + text.encode()

    def has_news(self) -> bool:
        return self.urgent or (not self._quiet_left and abs(self.value - self._reported) >= self.resolution)

    def report(self) -> bytes:
        ends = self._lease_left, self._run_left or self._lease_left, self._allowance_left or self._lease_left
        left = min(ends) if self.status == RUNNING else 0
        self._reported = self.value
        self._quiet_left = _REPORTS_APART
        self.urgent = False
        value = self.value & 0xFFFFFFFF  # a count is unsigned, and wraps
        return struct.pack("<IBBBiII", self.job, self.status, self.fault, self.driven, self.target, value, left)
