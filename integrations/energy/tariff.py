"""What a kWh costs, and when. Times are POSIX seconds."""

import bisect
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from engine_sdk import ContractError

QUARTER = 900
HOUR = 3600
DAY = 86_400
WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
LOOK_BACK_DAYS = 7

_HUNDREDTHS = re.compile(r"(?<![^\W\d_])(ct?s?|(euro|eur)?cents?|snt|p|pence|rp|gr|[öøo\ufffd]re)(?![^\W\d_])|¢")


class Rate(NamedTuple):
    start: float
    end: float
    price: float


class PriceChange(NamedTuple):
    """A price in a weekly schedule, which applies from `at` seconds after Monday's midnight."""

    at: int
    price: float


def scale_of(unit: str) -> float | None:
    """What turns a price in a unit such as `EUR/MWh` or `ct/kWh` into one per kWh; None if the text names none."""
    energy = re.search(r"([km])wh", text := unit.casefold())
    if energy is None:
        return None
    return (0.001 if energy[1] == "m" else 1) * (0.01 if _HUNDREDTHS.search(text) else 1)


def weekly(schedule: Sequence[Mapping[str, Any]]) -> tuple[PriceChange, ...]:
    prices: dict[int, float] = {}
    for entry in schedule:
        hours, minutes = map(int, entry["from"].split(":"))
        for day in entry.get("days", WEEKDAYS):
            at = WEEKDAYS.index(day) * DAY + hours * HOUR + minutes * 60
            if prices.setdefault(at, entry["price"]) != entry["price"]:
                raise ContractError(f"the schedule has two prices from {entry['from']} on {day}")
    return tuple(PriceChange(*item) for item in sorted(prices.items()))


@dataclass(frozen=True, eq=False)
class Tariff:
    """The price of a kWh at any moment, from the price file or the weekly schedule."""

    zone: ZoneInfo
    rates: Sequence[Rate] = ()
    """From the supplier's file, in order. They go before the schedule."""
    schedule: Sequence[PriceChange] = ()
    surcharge: float = 0
    vat: float = 0
    export_price: float = 0

    def local(self, moment: float) -> datetime:
        return datetime.fromtimestamp(moment, self.zone)

    def quarter_of_day(self, moment: float) -> int:
        return _since_midnight(self.local(moment)) // QUARTER

    def billed(self, price: float) -> float:
        """What the owner pays when the market asks this."""
        return round((price + self.surcharge) * (1 + self.vat / 100), 6)

    def price(self, moment: float) -> float | None:
        index = bisect.bisect_right(self.rates, moment, key=lambda rate: rate.start) - 1
        if index >= 0 and moment < self.rates[index].end:
            return self.billed(self.rates[index].price)
        if not self.schedule:
            return None
        local = self.local(moment)
        into_week = local.weekday() * DAY + _since_midnight(local)
        # Before the week's first change, the last one of the week before still holds.
        return self.schedule[bisect.bisect_right(self.schedule, into_week, key=lambda change: change.at) - 1].price

    def guess(self, moment: float) -> float | None:
        """The price, or else that of the same time on the latest day that has one."""
        prices: Iterator[float | None] = (self.price(moment - days * DAY) for days in range(LOOK_BACK_DAYS + 1))
        return next((price for price in prices if price is not None), None)


def _since_midnight(local: datetime) -> int:
    return local.hour * HOUR + local.minute * 60 + local.second
