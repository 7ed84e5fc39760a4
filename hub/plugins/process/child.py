"""One life of a plugin's process, from its start until it and all that it started are gone."""

import asyncio
import contextlib
import fcntl
import importlib.util
import os
import signal
import socket
import subprocess
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engine_sdk import ProcessSpec
from engine_sdk.process import launch
from engine_sdk.process.channel import Channel
from hub.plugins.process.environment import find_python

LOAD_SECONDS = 120.0  # a small board takes long over a large library
PING_SECONDS = 2.5
MAX_MISSED_PINGS = 4
EXIT_SECONDS = 0.5
_HUB_ONLY_VARIABLES = ("NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID")
_STDERR = 2


@dataclass(frozen=True)
class Program:
    """What it takes to run a plugin."""

    name: str
    entry_point: str
    """`module:function`."""
    package: Path
    """The folder with its manifest."""
    spec: ProcessSpec


@dataclass(frozen=True)
class Child:
    """One running process of a plugin, and the channel to it."""

    channel: Channel
    process: asyncio.subprocess.Process

    async def load(self, program: Program) -> None:
        async with asyncio.timeout(LOAD_SECONDS):
            await self.channel.call("load", program.entry_point, program.package)

    async def watch(self) -> None:
        """Wait until the process has ended or hung. Pings are counted, not timed, so a slow hub does not blame it."""
        exited = asyncio.ensure_future(self.process.wait())  # what it started may keep its socket open
        ends: list[asyncio.Future[Any]] = [self.channel.closed, exited]
        missed = 0
        try:
            while missed < MAX_MISSED_PINGS:
                heard = self.channel.heard
                self.channel.notify("ping")
                if (await asyncio.wait(ends, timeout=PING_SECONDS, return_when=asyncio.FIRST_COMPLETED))[0]:
                    return
                missed = missed + 1 if self.channel.heard == heard else 0
            self.channel.close("stopped answering")
        finally:
            exited.cancel()

    def ending(self) -> str:
        """How it ended, to follow the words "Its process"."""
        if fault := self.channel.closed.result():
            return fault
        status = self.process.returncode or 0
        return f"ended with status {status}" if status >= 0 else f"ended ({signal.strsignal(-status)})"


@contextlib.asynccontextmanager
async def spawned(program: Program, handlers: Mapping[str, Callable[..., Any]]) -> AsyncIterator[Child]:
    """Run a plugin's process. It is gone when the block ends, so that the next one finds its port free."""
    python = find_python(program.name, program.spec)
    packages = [f"{name}={_folder_of(name)}" for name in ("engine_sdk", _top_package(program.entry_point))]
    ours, theirs = socket.socketpair()
    read_end, write_end = os.pipe()
    with ours, theirs, os.fdopen(read_end) as lifeline, os.fdopen(write_end, "w"):
        process = await asyncio.create_subprocess_exec(
            *(str(python), "-I", "-u", launch.__file__, program.name, str(theirs.fileno()), *packages),
            stdin=subprocess.DEVNULL,
            stdout=_STDERR,
            pass_fds=(theirs.fileno(), read_end),
            env={key: value for key, value in os.environ.items() if key not in _HUB_ONLY_VARIABLES},
            start_new_session=True,  # Ctrl-C is for the hub, which then stops the plugin in good order
        )
        theirs.close()
        child = Child(Channel(ours, {"pong": lambda: None, **handlers}), process)
        try:
            _tie_to_hub(read_end, process.pid)
            lifeline.close()
            yield child
        finally:
            child.channel.close()
            await _end(child)


def _tie_to_hub(lifeline: int, pid: int) -> None:
    """Have the kernel kill the whole process group when the hub's end of the pipe closes, however the hub ends."""
    with contextlib.suppress(ProcessLookupError, FileNotFoundError):  # it has ended already
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -pid)
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
        Path(f"/proc/{pid}/oom_score_adj").write_text("1000")  # when memory runs out, it goes before the hub


async def _end(child: Child) -> None:
    try:
        if child.channel.closed.result() is None:  # it is leaving by itself, and its status says why
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(child.process.wait(), EXIT_SECONDS)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.process.pid, signal.SIGKILL)
        await child.process.wait()


def _top_package(entry_point: str) -> str:
    return entry_point.partition(":")[0].partition(".")[0]


def _folder_of(package: str) -> Path:
    """The folder from which the hub would import it."""
    spec = importlib.util.find_spec(package)
    if spec is None:
        raise FileNotFoundError(f"there is no module {package}")
    return Path(next(iter(spec.submodule_search_locations or ()), spec.origin or "")).parent
