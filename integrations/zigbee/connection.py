"""Stays connected to the stick, and sees to it that the stick holds the hub's network and no other is lost."""

import asyncio
import contextlib
import logging
import sqlite3
import traceback
from dataclasses import asdict, dataclass, replace
from enum import StrEnum, auto
from pathlib import Path

from zigpy.backups import NetworkBackup

from engine_sdk import ContractError, Mirror, PluginContext
from engine_sdk.backoff import Backoff
from integrations.wire import files
from integrations.wire.errors import LinkError, Unreachable
from integrations.zigbee import stick, sticks
from integrations.zigbee.network import Network
from integrations.zigbee.sticks import Radio
from integrations.zigbee.storage import Storage

FIRST_RETRY = 0.5
LONGEST_RETRY_IF_AWAY = 4.0
LONGEST_RETRY = 60.0
STEADY_AFTER = 30.0
START_SECONDS = 600.0
OTHER_STICK = "is no longer as it was when you were asked, so your choice was not carried out"

_log = logging.getLogger(__name__)


class OtherNetwork(LinkError):
    """The stick holds another network than the hub's, and only the owner can say which is to stay."""


class ChangeKind(StrEnum):
    WRITE = auto()
    """Put a network on the stick."""
    ADOPT = auto()
    """Take the stick's network as the hub's."""
    FORM = auto()


@dataclass(frozen=True)
class NetworkChange:
    """What the owner has agreed to. It counts for one try, and only for the network that they were shown."""

    kind: ChangeKind
    in_place_of: str
    """That network's fingerprint."""
    network: NetworkBackup | None = None

    def holds_for(self, on_stick: NetworkBackup | None) -> bool:
        return stick.fingerprint(on_stick) == self.in_place_of if on_stick else self.kind is not ChangeKind.ADOPT


class ZigbeeConnection:
    """Keeps the connection to the stick open, and checks that it holds the hub's network."""

    def __init__(self, mirror: Mirror, context: PluginContext, storage: Storage) -> None:
        self._mirror = mirror
        self._context = context
        self._storage = storage
        self.port = sticks.parse_port(context.settings["port"])
        self.network: Network | None = None
        self.problem: str | None = None
        self.is_trying = True
        self.ours: NetworkBackup | None = None
        self.on_stick: NetworkBackup | None = None
        """What it held when it was last read."""
        self.awaits_owner = False
        self.change_failure: str | None = None
        """Why the owner's last change was not made. It stays when the stick runs again on the network that it had."""
        self._change: NetworkChange | None = None
        """The owner's change, until it is made or has failed."""
        self._asked = asyncio.Event()
        self._probed: object = None
        """The plugging at which the port was last probed in vain."""

    def try_again(self, change: NetworkChange | None = None) -> None:
        self._change = change
        self.change_failure = None
        self._probed = None
        self.is_trying = True
        self._asked.set()

    async def run(self) -> None:
        backoff = Backoff(FIRST_RETRY, LONGEST_RETRY)
        while True:
            began = self._context.clock.now()
            plugging = self._plugging()
            trouble = await self._visit()
            if self._asked.is_set():
                continue
            self._give_up(self._change, str(trouble))
            self.is_trying, self.awaits_owner = False, isinstance(trouble, OtherNetwork)
            self._set_problem(f"The Zigbee stick at {self.port} {trouble}.")
            if self._context.clock.now() - began >= STEADY_AFTER:
                backoff.reset()
            pause = backoff.pause(at_most=LONGEST_RETRY_IF_AWAY if isinstance(trouble, Unreachable) else None)
            await self._rest(LONGEST_RETRY if self.awaits_owner else pause, plugging)

    async def _rest(self, seconds: float, plugging: object) -> None:
        until = self._context.clock.now() + seconds
        while (left := until - self._context.clock.now()) > 0 and not self._asked.is_set():
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._asked.wait(), min(left, 1))
            if self._plugging() != plugging:
                return

    def _plugging(self) -> object:
        """Return a value that differs each time that something is plugged in at the port."""
        try:
            status = Path(self.port).lstat()
        except OSError:
            return self.port
        return status.st_ino, status.st_mtime_ns if Path(self.port).is_symlink() else status.st_rdev

    async def _visit(self) -> LinkError:
        """Connect to the stick and run the network until the connection ends. Return the reason why it ended."""
        change = self._change
        self._asked.clear()
        network = Network(self._mirror, self._context, self._storage, self._keep_record)
        try:
            async with asyncio.timeout(START_SECONDS):
                self._storage.prepare()
                radio = await self._prepare_stick(change)
                await network.start(self.port, radio)
            if not (self.ours and network.record.is_compatible_with(self.ours)):
                return LinkError("changed while the hub was starting it")
            if change and change is self._change:
                self._change = None
                if change.network:
                    network.meet(change.network)
            self.network, self.awaits_owner, self.is_trying = network, False, self._asked.is_set()
            self._set_problem(None)
            await _first_of(network.lost, self._asked)
            return Unreachable(stick.ABSENT)
        except LinkError as trouble:
            return trouble
        except Exception as error:  # were this task to end, the devices would be away for ever
            return self._explain(error)
        finally:
            self.network = None
            await network.stop()

    def _explain(self, error: Exception) -> LinkError:
        if type(error) is sqlite3.DatabaseError:
            self._storage.set_database_aside()
            return LinkError("starts anew, since the list of its devices was damaged. Each returns when it next speaks")
        if isinstance(error, sqlite3.Error) or (isinstance(error, OSError) and error.filename not in (None, self.port)):
            return LinkError(f"is not used, since the files in {self._storage.folder} cannot be read or written")
        if self.problem is None:  # its text may hold the key, so only the place is logged
            _log.error("%s in\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
        return LinkError(f"could not be started ({type(error).__name__}). The hub tries again")

    def _give_up(self, change: NetworkChange | None, why: str) -> None:
        """Do nothing if the owner has asked for something else since."""
        if change and change is self._change:
            self._change = None
            self.change_failure = f"The Zigbee stick at {self.port} {why}."

    def _set_problem(self, problem: str | None) -> None:
        self.problem = problem
        self._context.report_health(problem)

    # How to speak to it.

    async def _prepare_stick(self, change: NetworkChange | None) -> Radio:
        await stick.check_port(self.port)
        known = self._known_radio()
        if known:
            try:
                await self._settle_network(known, change)
                return known
            except stick.StickNotAnswering:
                if self._probed == self._plugging() or "radio" in self._context.settings:
                    raise
                self._give_up(change, OTHER_STICK)
                change = None
        radio = await self._probe()
        files.save(
            self._storage.radio, {"port": self.port, **{key: str(value) for key, value in asdict(radio).items()}}
        )
        await self._settle_network(radio, change)
        return radio

    def _known_radio(self) -> Radio | None:
        if kind := self._context.settings.get("radio"):
            recognised = sticks.recognised_at(self.port)  # some have a speed or a flow control of their own
            return self._as_set(recognised if recognised and recognised.kind == kind else Radio(kind))
        kept = files.load(self._storage.radio)
        with contextlib.suppress(KeyError, ValueError):
            if kept["port"] == self.port:
                return self._as_set(Radio(kept["kind"], int(kept["baudrate"]), kept["flow_control"]))
        return None

    def _as_set(self, radio: Radio) -> Radio:
        settings = self._context.settings
        return replace(radio, **{key: settings[key] for key in ("baudrate", "flow_control") if key in settings})

    async def _probe(self) -> Radio:
        """A probe can upset what is no stick, so an unknown serial port gets one for each time it is plugged in."""
        is_serial = not self.port.startswith(sticks.SOCKET)
        plugging = self._plugging()
        recognised = sticks.recognised_at(self.port) if is_serial else None
        candidates = [*([recognised] if recognised else []), *stick.USUAL_RADIOS]
        if self._probed == plugging and is_serial:
            candidates = [recognised] if recognised else []
        self._probed = plugging
        radio = await stick.probe(self.port, list(dict.fromkeys(map(self._as_set, candidates))))
        self._probed = None
        return radio

    # Which network it holds.

    async def _settle_network(self, radio: Radio, change: NetworkChange | None) -> None:
        async with stick.opened(self.port, radio) as opened:
            self.on_stick = theirs = await opened.read()
            if change and not change.holds_for(theirs):
                self._give_up(change, OTHER_STICK)
                change = None
            self.ours = ours = self._read_record(strict=change is None)
            wanted = _network_to_run(ours, theirs, change)
            for network in ours, theirs:
                if network and not (wanted and network.is_compatible_with(wanted)):
                    self._set_aside(network)
            if not (wanted and theirs and theirs.is_compatible_with(wanted)) or stick.lags(theirs, wanted):
                await self._put_on(opened, wanted)
                self.on_stick = await opened.read()
            elif ours is None:
                self._context.note(f"The Zigbee stick has the network {stick.label(theirs)}, which the hub takes over.")
            if self.on_stick is None or not self.on_stick.is_complete():
                raise LinkError("holds a network that cannot be read whole. Its firmware may be too old")
            if wanted and not self.on_stick.is_compatible_with(wanted):
                self._set_aside(wanted)  # some firmware takes only part of a network, and does not say so
                self._give_up(change, "took only part of the network. Its firmware may be too old")
            self._write_record(self.on_stick)

    async def _put_on(self, opened: stick.Stick, network: NetworkBackup | None) -> None:
        if network is None:
            await opened.form()
            self._context.note("A new Zigbee network was made.")
            return
        await opened.check_can_take(network)
        self._write_record(network)  # should the stick be pulled now, the hub knows what it was to hold
        await opened.write(network)
        self._context.note("The Zigbee network is on this stick now. Keep any other stick that has it unplugged.")

    def _read_record(self, strict: bool) -> NetworkBackup | None:
        try:
            return stick.parse_network(self._storage.network.read_text(errors="replace"))
        except FileNotFoundError:
            return None
        except ContractError:
            if strict and self.on_stick is None:
                raise LinkError(f"is blank, and {self._storage.network} is damaged. Restore a backup") from None
            return None

    def _write_record(self, network: NetworkBackup) -> None:
        self._storage.write(self._storage.network, network.as_dict())
        self.ours = NetworkBackup.from_dict(network.as_dict())

    def _keep_record(self, network: NetworkBackup) -> None:
        if self.ours and network.is_compatible_with(self.ours):
            with contextlib.suppress(OSError):  # the one that is there still holds
                self._write_record(network)

    def _set_aside(self, network: NetworkBackup) -> None:
        """Save a replaced network to a file that can be adopted again, so that no choice loses a network for good."""
        name = f"replaced-{int(network.network_info.pan_id):04x}-{stick.fingerprint(network)}.json"
        self._storage.write(self._storage.folder / name, network.as_dict())


def _network_to_run(
    ours: NetworkBackup | None, theirs: NetworkBackup | None, change: NetworkChange | None
) -> NetworkBackup | None:
    """Return the network that the stick should run, or None if a new one is to be formed."""
    if change:
        return theirs if change.kind is ChangeKind.ADOPT else change.network
    if ours and theirs and not theirs.is_compatible_with(ours):
        raise OtherNetwork(
            f"{stick.contrast(theirs, ours)}. Nothing was changed. "
            "Choose one on the Zigbee page, or with: engine flows run zigbee.setup"
        )
    return ours or theirs


async def _first_of(*events: asyncio.Event) -> None:
    waits = [asyncio.create_task(event.wait()) for event in events]
    try:
        await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for wait in waits:
            wait.cancel()
