"""Asks each provider what changed, whenever it says there may be something, and now and then for everything."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from engine_sdk import Clock, ContractError, Gatherer, ObservationV1, TargetObservationV2, WorldProvider
from engine_sdk.backoff import Backoff
from hub.plugins.hosted import HostedPlugin, PluginFault

OBSERVE_SECONDS = 10.0
LEAST_POLL = 0.1
GATHER_SECONDS = 0.25  # readings that nothing waits for are taken in at most this often
FIRST_RETRY = 1.0
LONGEST_RETRY = 30.0


class ProviderCoordinator:
    """Reads one provider. A slow one holds up nothing but itself."""

    def __init__(
        self,
        hosted: HostedPlugin,
        provider: WorldProvider,
        clock: Clock,
        take: Callable[[TargetObservationV2], Awaitable[None]],
        go_stale: Callable[[], None],
        is_awaited: Callable[[ObservationV1, ObservationV1], bool],
    ) -> None:
        self._hosted = hosted
        self._provider = provider
        self._clock = clock
        self._take = take
        self._go_stale = go_stale
        self._is_awaited = is_awaited
        self._loop = asyncio.get_running_loop()
        self._woken: asyncio.Future[None] = self._loop.create_future()
        self._since: int | None = None
        self._poll_due = True
        self._waiters: list[asyncio.Future[None]] = []
        self._poll_timer: asyncio.TimerHandle | None = None
        self._stale_timer: asyncio.TimerHandle | None = None
        self._gather_timer: asyncio.TimerHandle | None = None
        self._observed_at = 0.0
        self.pushes = False
        """It says when something changes, and so need not be asked."""

    async def run(self) -> None:
        unsubscribe = None
        with contextlib.suppress(PluginFault, ContractError):
            unsubscribe = self._hosted.call(self._provider.subscribe, self._wake)
            if unsubscribe and isinstance(self._provider, Gatherer):
                self._hosted.call(self._provider.gather, self._can_wait)
        self.pushes = unsubscribe is not None
        backoff = Backoff(FIRST_RETRY, LONGEST_RETRY)
        try:
            while True:
                self._woken = self._loop.create_future()
                if await self._observe():
                    backoff.reset()
                    await self._woken
                else:
                    await asyncio.sleep(backoff.pause())
        finally:
            for timer in filter(None, (self._poll_timer, self._stale_timer, self._gather_timer)):
                timer.cancel()
            _release(self._waiters)
            if unsubscribe:
                with contextlib.suppress(PluginFault, ContractError):
                    self._hosted.call(unsubscribe)

    def look(self) -> asyncio.Future[None]:
        """Observe again. The future is done once that has been tried."""
        self._waiters.append(waiter := self._loop.create_future())
        self._wake()
        return waiter

    def _wake(self) -> None:
        if not self._woken.done():
            self._woken.set_result(None)

    def _can_wait(self, last: ObservationV1, new: ObservationV1) -> bool:
        """Whether a reading may be taken in with the next batch. Only if nothing awaits it and one has just come."""
        if self._woken.done() or self._is_awaited(last, new):
            return False
        if self._gather_timer is None:
            left = self._observed_at + GATHER_SECONDS - self._clock.now()
            if left <= 0:
                return False
            self._gather_timer = self._loop.call_later(left, self._wake)
        return True

    async def _observe(self) -> bool:
        if self._gather_timer:
            self._gather_timer.cancel()
            self._gather_timer = None
        waiters = self._waiters
        self._waiters = []
        everything = self._poll_due
        self._poll_due = False
        began = self._observed_at = self._clock.now()
        try:
            observed = await self._hosted.run(
                OBSERVE_SECONDS, self._provider.observe, None if everything else self._since
            )
            await self._take(observed)
            self._since = observed.revision
        except (PluginFault, ContractError):
            self._poll_due = True
            if self._stale_timer is None:
                left = began + self._provider.freshness_seconds - self._clock.now()
                self._stale_timer = self._loop.call_later(left, self._go_stale)
            return False
        finally:
            _release(waiters)
        if everything:
            self._poll_later()
        return True

    def _poll_later(self) -> None:
        for timer in filter(None, (self._poll_timer, self._stale_timer)):
            timer.cancel()
        interval = max(self._provider.poll_interval_seconds, LEAST_POLL)
        self._poll_timer = self._loop.call_later(interval, self._poll)
        self._stale_timer = None

    def _poll(self) -> None:
        self._poll_due = True
        self._wake()


def _release(waiters: list[asyncio.Future[None]]) -> None:
    for waiter in waiters:
        if not waiter.done():
            waiter.set_result(None)
