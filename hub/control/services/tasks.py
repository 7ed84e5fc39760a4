"""The hub's long-running tasks. One that fails is a fault in the hub itself, and ends it."""

import asyncio
from collections.abc import Coroutine
from typing import Any


class TaskSupervisor:
    def __init__(self) -> None:
        self.crashed: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._plugins: dict[asyncio.Task[None], str | None] = {}

    def spawn(self, work: Coroutine[Any, Any, None], plugin: str | None = None) -> asyncio.Task[None]:
        """Work that serves a plugin ends with it."""
        task = asyncio.create_task(work)
        self._plugins[task] = plugin
        task.add_done_callback(self._ended)
        return task

    async def stop(self, plugin: str | None = None) -> None:
        """Cancel the tasks of one plugin, or all tasks."""
        tasks = [task for task, served in self._plugins.items() if plugin in (None, served)]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _ended(self, task: asyncio.Task[None]) -> None:
        del self._plugins[task]
        if not task.cancelled() and (error := task.exception()) and not self.crashed.done():
            self.crashed.set_exception(error)
