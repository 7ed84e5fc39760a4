"""The daemon: a hub on this machine's clocks, with its faces, until it is told to stop."""

import asyncio
import contextlib
import gc
import logging
import shlex
import signal
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from typing import Any

from hub.clock.machine import LinuxMachine
from hub.control.accounts.access import Access
from hub.control.connections.announcements import follow_announcements
from hub.control.hub import Hub
from hub.control.system import arming, backups, restore
from hub.control.unix_socket import serving
from hub.daemon.assembly import open_hub
from hub.daemon.systemd import supervised
from hub.errors import Cause, Refusal
from hub.memory import GC_THRESHOLDS, GcFreezer
from hub.places import SETTINGS_NAME, state_dir
from hub.plugins.catalog import installed_plugins
from hub.plugins.watchdog import watching
from hub.settings import load_settings
from hub.store.database import lock
from hub.web.listener import Listener, answering, open_listener

Alongside = Callable[[Hub, Listener | None], Awaitable[None]]

log = logging.getLogger(__name__)


async def run(directory: Path, alongside: Alongside | None = None) -> None:
    """Run the hub until SIGTERM or SIGINT, or until `alongside` returns.

    `alongside` is started again whenever the hub is reopened.
    """
    loop = asyncio.get_running_loop()
    stopping = asyncio.Event()
    for signal_number in signal.SIGTERM, signal.SIGINT:
        loop.add_signal_handler(signal_number, stopping.set)
    _prepare(directory)
    with (
        open_listener(directory, load_settings(directory / SETTINGS_NAME)) as listener,
        watching(),
        _naming_backup(directory),
    ):
        while await _run_once(directory, listener, stopping, alongside):
            gc.unfreeze()
            _prepare(directory)


def _prepare(directory: Path) -> None:
    with lock(state_dir(directory)):
        if aside := restore.finish(directory):
            log.info("A backup was restored. What it replaced is in %s.", aside)


async def _run_once(
    directory: Path, listener: Listener | None, stopping: asyncio.Event, alongside: Alongside | None
) -> bool:
    """Open the hub and run it until it closes. Return True if it is to be opened again."""
    settings = load_settings(directory / SETTINGS_NAME)
    reopening = listener.reopening if listener else asyncio.Event()
    reopening.clear()
    arming.restore(directory, catalog := installed_plugins())
    async with open_hub(directory, settings, LinuxMachine(), catalog, reopening=reopening) as hub:
        async with serving(hub), answering(hub, listener), supervised(hub):
            gc.freeze()  # these objects live as long as the process, so the garbage collector can skip them
            gc.set_threshold(*GC_THRESHOLDS)
            gc.enable()
            freezer = GcFreezer()
            hub.feed.listeners.append(lambda *_: freezer.follow(len(hub.layout.entities), len(hub.heart.goals)))
            _greet(hub, listener)
            hub.tasks.spawn(backups.daily(hub))
            hub.tasks.spawn(
                follow_announcements(hub, listener.port if listener else None, bool(listener and listener.tls))
            )
            awaited = [
                stopping.wait(),
                reopening.wait(),
                hub.crashed,
                *([alongside(hub, listener)] if alongside else []),
            ]
            ends: list[asyncio.Future[Any]] = [asyncio.ensure_future(awaitable) for awaitable in awaited]
            done, pending = await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
            for end in pending:
                end.cancel()
        await hub.flush()
    for end in done:
        end.result()
    return reopening.is_set() and not stopping.is_set()


@contextlib.contextmanager
def _naming_backup(directory: Path) -> Iterator[None]:
    """Going back is the owner's decision: a backup may hold a permission that was since withdrawn."""
    try:
        yield
    except Refusal as refusal:
        if refusal.cause is not Cause.STORE_UNUSABLE or not (kept := backups.automatic(directory)):
            raise
        command = shlex.join(["engine", "--dir", str(directory), "restore", str(kept[-1])])
        advice = f"to set the store aside and go back to the last automatic backup, run: {command}"
        raise Refusal(refusal.cause, *refusal.details, advice) from None


def _greet(hub: Hub, listener: Listener | None) -> None:
    count = len(hub.heart.goals)
    mode = hub.modes.mode.name
    log.info("The hub runs in %s, in the mode %s, with %d goal%s.", hub.directory, mode, count, "s" * (count != 1))
    if listener:
        log.info("Its page is at %s/", listener.url)
        if "host" not in hub.settings.web.model_fields_set:
            log.info('To open it to your phone, set host = "0.0.0.0" under [web] in %s', hub.settings.file.name)
        try:
            if not Access(hub.directory).claimed:
                log.info("Nobody has claimed it yet. The claim code is %s", listener.claim_code)
        except Refusal as refusal:
            log.error("Nobody can sign in: %s", refusal)
    if not count:
        folder = hub.directory / "goals"
        with contextlib.suppress(OSError):  # the hub runs without it
            folder.mkdir(exist_ok=True)
        log.info("Make a goal on the page, or write it in %s and run: engine setup --activate", folder)
