import asyncio

import pytest

from hub.clock.virtual import VirtualLoop


@pytest.mark.parametrize("days", [1, 200, 4000])
def test_timers_fire_on_time_however_long_the_loop_has_run(days):
    async def waited():
        loop = asyncio.get_running_loop()
        await asyncio.sleep(days * 86400)
        began = loop.time()
        for seconds in 0, 1e-9, 0.1, 2:
            loop.call_later(seconds, (fired := loop.create_future()).set_result, None)
            await fired
        return loop.time() - began

    with asyncio.Runner(loop_factory=VirtualLoop) as runner:
        assert runner.run(waited()) == pytest.approx(2.1, abs=1e-4)
