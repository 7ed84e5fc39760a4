"""The stick before its network runs: finding out how to speak to it, and reading or replacing the network on it.

Each fails with a `LinkError` whose text continues "The Zigbee stick at PORT". No library's own error text is passed
on unseen, since some of those hold the network's key.
"""

import asyncio
import contextlib
import errno
import hashlib
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from typing import Any

import serialx
from zha.application.const import RadioType
from zigpy.backups import NetworkBackup
from zigpy.exceptions import (
    CannotWriteNetworkSettings,
    DestructiveWriteNetworkSettings,
    FormationFailure,
    NetworkNotFormed,
    TransientConnectionError,
)

from engine_sdk import ContractError
from integrations.wire.errors import SHAPE_ERRORS, LinkError, Unreachable, text_of
from integrations.zigbee.sticks import SOCKET, Radio

OPEN_SECONDS = 10.0
# Devices drop frames that count lower than the last one they heard, and the record may be weeks old.
COUNTER_LEAP = 2_000_000
ABSENT = "is not there. The hub goes on as soon as it is back"
SILENT = "does not answer. Stop any other program that uses it, or pull it out and put it back"
# The quickest to say no come first.
USUAL_RADIOS = (
    Radio("deconz"),
    Radio("deconz", 38400),
    Radio("znp"),
    Radio("ezsp"),
    Radio("ezsp", 460800),
    Radio("ezsp", 57600),
)


class StickNotAnswering(LinkError):
    """The port opens, and nothing on it answers as a stick."""


def zigpy_config(port: str, radio: Radio) -> dict[str, Any]:
    flow_control = None if radio.flow_control == "none" else radio.flow_control
    return {
        "device": {"path": port, "baudrate": radio.baudrate, "flow_control": flow_control},
        "ota": {"enabled": False},  # or a device's question would have firmware lists fetched from the internet
        "validate_network_settings": False,
        "use_thread": False,  # or bellows waits for ever on its own thread if the stick is pulled while it starts
    }


async def check_port(port: str) -> None:
    """A probe says only no. This says why, and sends nothing."""
    try:
        async with asyncio.timeout(OPEN_SECONDS):
            _, writer = await serialx.open_serial_connection(url=port, baudrate=115200)
            writer.close()
            await writer.wait_closed()
    except Exception as error:
        number = error.errno if isinstance(error, OSError) else None
        if number in (errno.EBUSY, errno.EAGAIN):
            raise LinkError("is in use by another program, such as Zigbee2MQTT. Stop that one") from None
        if port.startswith(SOCKET) or number in (errno.ENOENT, errno.ENODEV, errno.ENXIO, errno.EIO):
            raise Unreachable(ABSENT) from None
        if number in (errno.EACCES, errno.EPERM):
            raise LinkError("may not be opened by the hub's user. Add that user to the group dialout") from None
        raise LinkError("is no serial port") from None


async def probe(port: str, candidates: Sequence[Radio]) -> Radio:
    """zigpy's own probe takes no settings but the port's, and so would start bellows' thread."""
    for radio in candidates:
        with contextlib.suppress(LinkError):
            async with opened(port, radio, is_a_guess=True):
                return radio
    raise StickNotAnswering(
        "does not answer as a Zigbee coordinator. It may be another device, have other firmware, or be in use"
    )


@contextlib.contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except (CannotWriteNetworkSettings, DestructiveWriteNetworkSettings, FormationFailure) as error:
        # These say what to do, and hold no key.
        raise LinkError(f"did not take the network: {text_of(str(error), 400).rstrip('.')}") from None
    except TimeoutError:
        raise StickNotAnswering(SILENT) from None
    except (ConnectionError, TransientConnectionError):
        raise Unreachable(ABSENT) from None


async def connect_patiently(connect: Callable[[], Awaitable[None]]) -> None:
    """A USB adapter can lose the first answer after its port was closed. A start opens it several times."""
    try:
        await connect()
    except TimeoutError:
        await connect()


@contextlib.asynccontextmanager
async def opened(port: str, radio: Radio, *, is_a_guess: bool = False) -> AsyncIterator["Stick"]:
    application = RadioType[radio.kind].controller(zigpy_config(port, radio))
    try:
        try:
            await (application.connect() if is_a_guess else connect_patiently(application.connect))
        except ConnectionError:
            raise Unreachable(ABSENT) from None
        except Exception:  # each library fails in its own way at an answer of another kind, or at being hung up on
            raise StickNotAnswering(SILENT) from None
        with explained():
            yield Stick(application)
    finally:
        await application.shutdown()


class Stick:
    def __init__(self, application: Any) -> None:
        self._application = application

    async def read(self) -> NetworkBackup | None:
        """The network that it holds, with its tables of devices if those can be read."""
        try:
            network = await self._application.backups.create_backup(load_devices=False)
        except NetworkNotFormed:
            return None
        # zigpy-znp calls a stick blank if one of the tables is missing, and the hub would write over its network.
        with contextlib.suppress(NetworkNotFormed, AssertionError, *SHAPE_ERRORS):
            network = await self._application.backups.create_backup(load_devices=True)
        return NetworkBackup.from_dict(network.as_dict())  # zigpy goes on changing the one that it returns

    async def check_can_take(self, network: NetworkBackup) -> None:
        """An `ezsp` stick with old firmware cannot take another's address, or only once and for ever."""
        await self._application.can_write_network_settings(
            network_info=network.network_info, node_info=network.node_info
        )

    async def write(self, network: NetworkBackup) -> None:
        await self._application.backups.restore_backup(network, counter_increment=COUNTER_LEAP, create_new=False)

    async def form(self) -> None:
        """A new network, with a random key, on the quietest channel."""
        await self._application.form_network()


def parse_network(text: str) -> NetworkBackup:
    """Zigbee2MQTT's `coordinator_backup.json`, or the file that zigpy or the hub wrote."""
    try:
        written = json.loads(text.lstrip("\ufeff"))
        if "metadata" in written:
            written["metadata"].setdefault("internal", {})
            written["pan_id"] = written["pan_id"].zfill(4)  # Zigbee2MQTT leaves out leading zeros, and zigpy needs them
        network = NetworkBackup.from_dict(written)
        json.dumps(network.as_dict())
    except (*SHAPE_ERRORS, AssertionError):
        raise ContractError(
            "that is not a whole coordinator_backup.json, or other backup of a Zigbee network"
        ) from None
    if not network.is_complete() or network.network_info.network_key.tx_counter not in range(2**32 - COUNTER_LEAP):
        raise ContractError("that backup lacks the network's key, counter, channel or address")
    return network


def lags(theirs: NetworkBackup, ours: NetworkBackup) -> bool:
    """Whether the network has run on another stick since it was on this one, so that no device would listen to it."""
    behind: int = ours.network_info.network_key.tx_counter - theirs.network_info.network_key.tx_counter
    return behind > COUNTER_LEAP // 2


def label(network: NetworkBackup) -> str:
    """What the owner knows it by. None of it is secret."""
    return f"{int(network.network_info.pan_id):04X} on channel {int(network.network_info.channel)}"


def contrast(theirs: NetworkBackup, ours: NetworkBackup) -> str:
    """Two networks can have one label, since Zigbee2MQTT has long given all of its own the same."""
    other = "another of that name" if label(theirs) == label(ours) else label(ours)
    return f"holds the network {label(theirs)}, and the hub's is {other}"


def fingerprint(network: NetworkBackup) -> str:
    """Return a fingerprint that differs between any two networks, and says nothing of a key."""
    told_apart_by = f"{label(network)} {network.node_info.ieee} {network.network_info.network_key.key}"
    return hashlib.sha256(told_apart_by.encode()).hexdigest()[:12]
