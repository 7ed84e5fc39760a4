"""The bridge at work. Importing this takes time and memory."""

import asyncio
import logging

from engine_sdk import PluginContext
from engine_sdk.flows import Result
from integrations.homekit import network, report
from integrations.homekit.bridge import HomeKitBridge
from integrations.homekit.driver import Driver
from integrations.homekit.setup import CATALOG_FILE, PAIRING_FILE

log = logging.getLogger(__name__)


class RunningBridge:
    """The bridge while it runs, with the tasks that serve it."""

    def __init__(self, context: PluginContext, bridge: HomeKitBridge, host: str) -> None:
        self.bridge = bridge
        self.has_tried = asyncio.Event()
        """It listens and is announced, or it has said why not."""
        self._context = context
        self._problem: str | None = None
        self._tasks = [
            asyncio.create_task(work) for work in (bridge.run(), network.serve(bridge.driver, host, self._say))
        ]
        for task in self._tasks:
            task.add_done_callback(self._ended)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.wait(self._tasks)
        await self.bridge.driver.saved()

    def report(self) -> Result:
        data = report.data_of(self.bridge, self._problem)
        return Result(data=data, items=tuple(report.items_of(data)))

    def missing(self) -> list[str]:
        return report.missing_in(report.data_of(self.bridge, self._problem))

    async def forget_missing(self) -> list[str]:
        names = self.missing()
        await self.bridge.revise(forget=lambda service: True)
        return names

    def _say(self, problem: str | None) -> None:
        self._problem = problem
        self._context.report_health(problem)
        self.has_tried.set()

    def _ended(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled():
            log.error("The HomeKit bridge failed", exc_info=task.exception())
            self._say("The bridge has failed, and the hub's log says more. Turn it off and on again.")


async def open_bridge(context: PluginContext, host: str, port: int) -> RunningBridge:
    assert context.house
    folder = context.data_dir
    loop = asyncio.get_running_loop()
    driver = await asyncio.to_thread(Driver, folder / PAIRING_FILE, host, port, context.clock, loop)
    driver.on_news = context.note
    bridge = HomeKitBridge(driver, context.house, context.clock, folder / CATALOG_FILE, context.note)
    await bridge.open()
    running = RunningBridge(context, bridge, host)
    try:
        await running.has_tried.wait()
    except asyncio.CancelledError:
        await running.close()
        raise
    return running
