import asyncio

import pytest

from hub.plugins.timeouts import within

pytestmark = pytest.mark.virtual


async def takes(*pauses):
    for each in pauses:
        await asyncio.sleep(each)
    return len(pauses)


@pytest.mark.parametrize("pauses", [(), (0,), (4, 5)])
async def test_what_ends_in_time_gives_its_result(pauses):
    assert await within(10, takes(*pauses)) == len(pauses)


@pytest.mark.parametrize("pauses", [(11,), (6, 6)])
async def test_what_does_not_is_ended_at_the_limit(pauses):
    began = asyncio.get_running_loop().time()
    with pytest.raises(TimeoutError):
        await within(10, takes(*pauses))
    assert asyncio.get_running_loop().time() - began == pytest.approx(10)


async def test_a_cancellation_reaches_the_work_which_may_wait_to_clean_up():
    cleaned = []

    async def work():
        try:
            await takes(5)
        finally:
            cleaned.append(await takes(1))

    task = asyncio.create_task(within(10, work()))
    await asyncio.sleep(1)
    task.cancel()
    await asyncio.wait([task])
    assert task.cancelled() and cleaned == [1]


async def test_the_works_own_shorter_timeout_stays_its_own():
    async def work():
        try:
            async with asyncio.timeout(1):
                await takes(5)
        except TimeoutError:
            return await takes(1, 1)

    assert await within(10, work()) == 2
