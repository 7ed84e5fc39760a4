"""Use and cost by day and by device."""

import pytest

from hub.control.metering import CounterTally, PowerTally, Prices
from hub.store.history import Point
from tests.support.home import DAY, HOUR


def tallied(kind, readings, prices=()):
    """Over two days. Times are in hours."""
    steps = Prices()
    for hour, price in prices:
        steps.take(hour * HOUR, price)
    tally = kind([0, DAY, 2 * DAY], steps)
    for hour, value in readings:
        tally.take(Point(hour * HOUR, value))
    tally.interrupt(2 * DAY)
    return [(round(use.kwh, 3), round(use.cost, 3), round(use.unpriced, 3)) for use in tally.days]


def test_power_is_split_at_midnight_and_at_each_price():
    assert tallied(PowerTally, [(22, 1000), (26, 0)], [(23, 0.5), (25, -0.1)]) == [(2, 0.5, 1), (2, 0.4, 0)]


def test_power_that_is_unknown_or_sent_back_is_no_use():
    assert tallied(PowerTally, [(0, 500), (2, None), (10, -900), (12, 0)]) == [(1, 0, 1), (0, 0, 0)]


@pytest.mark.parametrize(
    ("values", "kwh"),
    [
        pytest.param([100, 101, 103], 3, id="counts"),
        pytest.param([100, 101, 0, 2], 3, id="is reset"),
        pytest.param([100, 101, 0, 103], 3, id="reads 0 by mistake"),
        pytest.param([100, 101, 100.9, 103], 3, id="wavers"),
        pytest.param([100, 101, 90_000, 90_002], 3, id="is replaced by one that stands higher"),
        pytest.param([100, 101, 90_000, 103], 3, id="reads far too much by mistake"),
        pytest.param([100, 101, 70, 72], 3, id="is replaced by one that stands lower"),
        pytest.param([100, None, 103], 3, id="goes on while nobody listens"),
    ],
)
def test_a_counter_that(values, kwh):
    assert tallied(CounterTally, enumerate(values))[0][0] == kwh
