"""Keeps a plugin's process running, and passes calls to whichever one runs now. No call outlasts its process."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from engine_sdk import Clock, ContractError, PluginContext
from engine_sdk.backoff import Backoff
from engine_sdk.process.channel import Channel, ChannelClosed
from hub.plugins.process.child import Child, Program, spawned
from hub.plugins.process.environment import find_python, is_outdated

START_SECONDS = 60.0
FIRST_RETRY = 1.0
LONGEST_RETRY = 60.0
STEADY_AFTER = 60.0  # a process that ends sooner does not reset the backoff
STOP_SECONDS = 2.0
MAX_NOTES_PER_SECOND = 1000  # with its reports of health

# A plain function, such as `concretize`, holds up the hub while it waits. What a call takes beyond the usual time
# comes out of an allowance, so that neither a hung process nor a slow one costs the hub more than that.
USUAL_CALL_SECONDS = 0.02
ALLOWANCE_SECONDS = 0.25
ALLOWANCE_PER_SECOND = 0.05

Roles = Mapping[str, list[Mapping[str, Any]]]
"""By kind, what the process says of each of its role objects."""


class SettingsRefused(ContractError):
    """The plugin's own no, which another try would not change."""


class Supervisor:
    """Starts a plugin's process again whenever it ends, and passes calls to the one that is running."""

    def __init__(
        self,
        program: Program,
        context: PluginContext,
        started: Callable[[Roles, Sequence[str]], None],
        ended: Callable[[], None],
        wake: Callable[[str], None],
    ) -> None:
        """`started` is called with the plugin's roles and optional methods, and `wake` with a provider's id."""
        self._program = program
        self._context = context
        self._started = started
        self._ended = ended
        self._wake = wake
        self.channel: Channel | None = None
        """To the process, once its plugin has started."""
        self.first_try: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._child: Child | None = None
        self._follows_status = False
        self._has_reported = False
        self._notes = 0
        self._notes_second = 0
        self._instant_lead = _instant_lead(context.clock)
        self._allowance = ALLOWANCE_SECONDS
        self._allowance_at = time.monotonic()
        self._silent_since: tuple[Channel, int] | None = None
        self._task = asyncio.create_task(self._keep_running())

    async def stop(self) -> None:
        child = self._child
        self._child = None
        try:
            if child and self.channel:
                with contextlib.suppress(OSError, ContractError):
                    await asyncio.wait_for(child.channel.call("invoke", "", "", "stop"), STOP_SECONDS)
        finally:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def call(self, name: str, *arguments: object) -> Any:
        if self.channel is None:
            raise ChannelClosed("its process is not running")
        return await self.channel.call(name, *arguments)

    def call_blocking(self, name: str, *arguments: object) -> Any:
        """Call the process and block for its answer.

        One that is away or slow gives a `ContractError` and no fault, since its health already says what is wrong.
        """
        channel = self.channel
        began = time.monotonic()
        if channel is None:
            raise ContractError(f"the process of {self._program.name} is not running")
        earned = (began - self._allowance_at) * ALLOWANCE_PER_SECOND
        self._allowance = min(self._allowance + earned, ALLOWANCE_SECONDS)
        self._allowance_at = began
        try:
            if self._silent_since == (channel, channel.heard):
                raise TimeoutError
            return channel.call_blocking(USUAL_CALL_SECONDS + self._allowance, name, *arguments)
        except (TimeoutError, ChannelClosed):
            self._silent_since = channel, channel.heard
            raise ContractError(f"the process of {self._program.name} did not answer in time") from None
        finally:
            self._allowance = max(0, self._allowance - max(0, time.monotonic() - began - USUAL_CALL_SECONDS))

    async def _keep_running(self) -> None:
        with contextlib.ExitStack() as subscriptions:
            subscriptions.callback(self._context.clock.subscribe(self._send_clock))
            subscriptions.callback(self._context.hub.subscribe(self._send_status))
            backoff = Backoff(FIRST_RETRY, LONGEST_RETRY)
            while True:
                began = time.monotonic()
                try:
                    problem = await self._run_once()
                except SettingsRefused as refusal:
                    if not self.first_try.done():
                        self.first_try.set_exception(refusal)
                        return
                    problem = f"Its process could not start: {refusal}"
                self._context.report_health(problem)
                self._end_first_try()
                if time.monotonic() - began >= STEADY_AFTER:
                    backoff.reset()
                await asyncio.sleep(backoff.pause())

    async def _run_once(self) -> str:
        """Run the process until it ends, and return what went wrong in words for the owner."""
        self._follows_status = self._has_reported = False
        try:
            async with spawned(self._program, self._handlers()) as child:
                self._child = child
                try:
                    with contextlib.suppress(ChannelClosed):
                        await self._start(child)
                        await child.watch()
                finally:
                    self._child = self.channel = None
                    self._ended()
        except SettingsRefused:
            raise
        except TimeoutError:
            return "Its process did not start in time. The hub tries again."
        except ContractError as error:
            return str(error)
        except Exception as error:  # whatever it was, the next try must follow
            return f"Its process could not start: {error}"
        return f"Its process {child.ending()}. The hub starts it again."

    async def _start(self, child: Child) -> None:
        program = self._program
        context = self._context
        if not self.first_try.done() and is_outdated(
            find_python(program.name, program.spec), program.spec, program.package
        ):
            context.note(f"It now asks for other libraries. Run: engine plugins install {program.name}")
        self._send_clock()
        try:
            await child.load(program)
            async with asyncio.timeout(START_SECONDS):
                lent = context.settings, context.hub_dir, context.data_dir, context.place
                roles, methods = await child.channel.call("start", *lent)
        except ContractError as error:
            raise SettingsRefused(str(error)) from None
        self.channel = child.channel
        self._started(roles, methods)
        if self.first_try.done() and not self._has_reported:
            context.report_health(None)
        self._end_first_try()

    def _end_first_try(self) -> None:
        if not self.first_try.done():
            self.first_try.set_result(None)

    def _handlers(self) -> dict[str, Callable[..., Any]]:
        hub = self._context.hub
        return {
            "wake": self._wake,
            "note": self._note,
            "health": self._report_health,
            "follow_status": self._follow_status,
            "goals": hub.goals,
            "mode": hub.mode,
            "paused": hub.paused,
            "goes_by": hub.goes_by,
            "set_paused": hub.set_paused,
        }

    def _note(self, text: str) -> None:
        self._count_note()
        self._context.note(text)

    def _report_health(self, problem: str | None) -> None:
        self._count_note()
        self._has_reported = True
        self._context.report_health(problem)

    def _count_note(self) -> None:
        second = int(time.monotonic())
        self._notes = self._notes + 1 if second == self._notes_second else 1
        self._notes_second = second
        if self._notes > MAX_NOTES_PER_SECOND and self._child:
            self._child.channel.close(f"sent more than {MAX_NOTES_PER_SECOND} notes in a second")

    def _follow_status(self) -> None:
        self._follows_status = True

    def _send_status(self, goal_id: str | None) -> None:
        if self._child and self._follows_status:
            self._child.channel.notify("status", goal_id)

    def _send_clock(self) -> None:
        clock = self._context.clock
        if self._child:
            self._child.channel.notify("clock", self._instant_lead, clock.wall() - time.time(), clock.trusted())


def _instant_lead(clock: Clock) -> float:
    """Return how far the hub's clock is ahead of `time.monotonic`.

    Each sample is too small by the time between its two readings, so the largest is the best.
    """
    return max(clock.now() - time.monotonic() for _ in range(5))
