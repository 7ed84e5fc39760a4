"""Tells systemd that the hub is ready, and feeds its watchdog for as long as the Heart turns. See sd_notify(3)."""

import asyncio
import contextlib
import os
import socket
from collections.abc import AsyncIterator, Callable

from hub.control.hub import Hub
from hub.store.store import HUB_RECORDS


@contextlib.asynccontextmanager
async def supervised(hub: Hub) -> AsyncIterator[None]:
    """Does nothing where no service manager listens."""
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        yield
        return
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as manager:

        def notify(state: str) -> None:
            with contextlib.suppress(OSError):  # a busy manager hears the next one
                manager.sendto(state.encode(), f"\0{address[1:]}" if address.startswith("@") else address)

        notify("READY=1")
        timeout = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6
        feeding = asyncio.create_task(_feed(hub, timeout / 4, notify)) if timeout else None
        try:
            yield
        finally:
            if feeding:
                feeding.cancel()


async def _feed(hub: Hub, every: float, notify: Callable[[str], None]) -> None:
    while not hub.crashed.done():
        # The Heart's turns are callbacks of this loop, and commands wait while the store's thread is busy.
        # So an answer from the store, here, shows that neither is stuck.
        await hub.store.get(HUB_RECORDS, "generation", int)
        notify("WATCHDOG=1")
        await asyncio.sleep(every)
