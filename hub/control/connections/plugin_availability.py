"""`hub.mqtt.available`: whether a plugin works, as a reading."""

import asyncio

from hub.plugins.host import PluginHost
from hub.runtime import Runtime
from hub.world.names import plugin_reading

SILENCE_MEANS_WELL = 30.0  # seconds after the hub's start; a plugin that cannot connect has said so by then


class PluginAvailability:
    """Keeps those readings. One is unknown until its plugin has said how it fares, or has had the time to."""

    def __init__(self, host: PluginHost, runtime: Runtime) -> None:
        self._host = host
        self._runtime = runtime
        self._loop = asyncio.get_running_loop()
        self._starting = True
        self._due: asyncio.Handle | None = None
        self._timer = self._loop.call_later(SILENCE_MEANS_WELL, self._end_start)
        runtime.world.layout.plugins = tuple(host.catalog)
        host.on_change = self._update_soon
        runtime.feed.listeners.append(lambda delta, _: self._update_soon() if delta.rearranged else None)
        self._update()

    def stop(self) -> None:
        self._host.on_change = lambda: None
        self._timer.cancel()
        if self._due:
            self._due.cancel()

    def _end_start(self) -> None:
        self._starting = False
        self._update_soon()

    def _update_soon(self) -> None:
        """Schedule an update. It must not run at once, since the caller may be a plugin or the feed itself."""
        self._due = self._due or self._loop.call_soon(self._update)

    def _update(self) -> None:
        self._due = None
        flags = self._runtime.world.flags
        for name in self._host.catalog:
            works = self._works(name)
            reading = plugin_reading(name)
            if reading not in flags or flags[reading] != works:
                self._runtime.feed.set_flag(reading, works)

    def _works(self, name: str) -> bool | None:
        hosted = self._host.registry.plugins.get(name)
        if hosted is None or name in self._host.refused or hosted.health or "observe" in hosted.faults:
            return False
        return None if self._starting and not hosted.has_reported else True
