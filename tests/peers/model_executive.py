"""The same goals in the simulated house, kept by the rules and then by a real model.

ENGINE_MODEL_BASE_URL=http://127.0.0.1:8080/v1 ENGINE_MODEL_ID=NAME python -m tests.peers.model_executive

The house's time stands still while the model thinks, so that a slow machine does not count against it.
"""

import asyncio
import tempfile
from pathlib import Path
from unittest.mock import patch

from hub.brains.model.endpoint import ModelEndpoint
from hub.clock.virtual import VirtualLoop, time_stands_still
from integrations.simulator import Lamp
from tests.scenarios import study
from tests.support.home import HOUR, Home

CALLS = 3
WATCHED = 2 * HOUR


def one_lamp(house):
    lamp = Lamp(house.room("hall"), "lamp")
    return '[goal]\nmaintain = "lamp.on"', lambda: lamp.on


def two_lamps(house):
    hall = house.room("hall")
    lamps = Lamp(hall, "ceiling"), Lamp(hall, "corner")
    return '[goal]\nmaintain = "hall.lights.on"', lambda: all(each.on for each in lamps)


def lux_band(house):
    room, lamp = study.build(house)
    room.enter(moving_every=10)
    return study.GOAL, lambda: 350 <= room.lux <= 450 and lamp.watts <= 40


async def trial(folder, case, by_model):
    """Judged by the house, not by the hub's own status."""
    home = Home(folder)
    goal, is_met = case(home.house)
    await home.start(goal, f"[model]\nexecutive = {str(by_model).lower()}\ncalls_per_day = {CALLS}")
    met = []
    for second in range(1, WATCHED + 1):
        await asyncio.sleep(1)
        met += [second] * is_met()
    calls = [each["body"] for each in await home.journal("note") if "input_sha256" in each["body"]]
    commands = sum(len(getattr(each, "commands", ())) for each in home.house.devices.values())
    outcome = f"met after {met[0]} s, for {len(met) / WATCHED:.0%} of the time" if met else "never met"
    print(f"{case.__name__:10} {'model' if by_model else 'rules'}: {outcome}; {commands} commands, {len(calls)} calls")
    for call in calls:
        print("   ", " ".join(call["output"].split()))
    await home.close()


async def post_in_no_time(endpoint, request, post=ModelEndpoint._post):
    with time_stands_still():
        return await post(endpoint, request)


def main():
    for by_model in False, True:
        for case in one_lamp, two_lamps, lux_band:
            with tempfile.TemporaryDirectory() as folder, asyncio.Runner(loop_factory=VirtualLoop) as runner:
                runner.run(trial(Path(folder), case, by_model))


if __name__ == "__main__":
    with patch.object(ModelEndpoint, "_post", post_in_no_time):
        main()
