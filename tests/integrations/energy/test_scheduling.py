import pytest

from integrations.energy.scheduling import LoadJob, PriceSlot, schedule

HOUR = 3600


@pytest.mark.parametrize("begun", [False, True])
def test_a_job_in_one_go_is_never_planned_around_another(begun):
    slots = [PriceSlot(hour * HOUR, (hour + 1) * HOUR, price, 4000) for hour, price in enumerate([2, 1, 3])]
    window = 0, 3 * HOUR, 3 * HOUR
    plan = schedule(
        [LoadJob("car", 3700, HOUR, *window), LoadJob("dishes", 1800, 2 * HOUR, *window, True, begun=begun)], slots
    )
    hours = {name: [run.start / HOUR for run in runs] for name, runs in plan.runs.items()}
    assert hours in ([{"dishes": [0, 1], "car": [2]}] + [{"dishes": [1, 2], "car": [0]}] * (not begun))
