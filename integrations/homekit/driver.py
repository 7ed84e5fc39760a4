"""HAP-python's server, with what it leaves to its user: the setup code, its logs, and whose connections stay open."""

import asyncio
import io
import json
import logging
import os
import re
import secrets
import string
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any
from uuid import UUID

from pyhap.accessory import Bridge
from pyhap.accessory_driver import AccessoryDriver
from pyhap.const import CATEGORY_BRIDGE, MAX_CONFIG_VERSION
from pyhap.encoder import AccessoryEncoder
from pyhap.hap_server import HAPServer
from pyhap.state import State

from engine_sdk import Clock, ContractError

NAME = "Engine Hub"
MAX_UNVERIFIED_CONNECTIONS = 32
_OVER_IP = 2
_TOO_SIMPLE = {"12345678", "87654321", *(digit * 8 for digit in string.digits)}
_DIGITS_36 = string.digits + string.ascii_uppercase

# The library logs whole messages of the pairing, and a traceback for each bad request that a stranger sends.
logging.getLogger("pyhap").propagate = False
logging.getLogger("pyhap").addHandler(logging.NullHandler())


def new_setup_code() -> str:
    while (digits := f"{secrets.randbelow(10**8):08}") in _TOO_SIMPLE:
        pass
    return f"{digits[:3]}-{digits[3:5]}-{digits[5:]}"


def setup_uri(code: str, setup_id: str) -> str:
    """What the QR code holds: the category, the transport and the code as nine digits of base 36, and the setup id."""
    number = CATEGORY_BRIDGE << 31 | _OVER_IP << 27 | int(code.replace("-", ""))
    return f"X-HM://{''.join(_DIGITS_36[number // 36**place % 36] for place in reversed(range(9)))}{setup_id}"


class _PairingFile:
    """The library's own record of keys and controllers, together with the setup code, which that leaves out."""

    def __init__(self, made_at: float) -> None:
        self.made_at = made_at

    def persist(self, file: IO[str], state: State) -> None:
        AccessoryEncoder.persist(own := io.StringIO(), state)
        more = {"setup_code": state.pincode.decode(), "setup_id": state.setup_id, "made_at": self.made_at}
        json.dump(json.loads(own.getvalue()) | more, file)
        file.flush()
        os.fsync(file.fileno())

    def load_into(self, file: IO[str], state: State) -> None:
        stored = json.load(file)
        file.seek(0)
        AccessoryEncoder.load_into(file, state)
        if not re.fullmatch(r"\d{3}-\d\d-\d{3}", stored["setup_code"]):
            raise ValueError
        state.pincode = stored["setup_code"].encode()
        state.setup_id = stored["setup_id"]
        self.made_at = float(stored["made_at"])


class _Bridge(Bridge):
    def setup_message(self) -> None:
        """The library would print the setup code."""


class Driver(AccessoryDriver):
    """HAP-python's server. Its constructor reads or writes the pairing file, so call that on a thread."""

    def __init__(self, file: Path, host: str, port: int, clock: Clock, loop: asyncio.AbstractEventLoop) -> None:
        self._pairing_file = _PairingFile(clock.wall())
        code = new_setup_code().encode()
        super().__init__(
            address=host, persist_file=str(file), pincode=code, encoder=self._pairing_file, loop=loop, advertise=False
        )
        self.http_server = HAPServer((host, port), self)  # the library's own would not take port 0
        self.state.port = port
        self.on_change: Callable[[], None] = lambda: None
        """Called when the announcement is outdated."""
        self.on_news: Callable[[str], None] = lambda text: None
        self._clock = clock
        self._is_unsaved = False
        self._saving: asyncio.Task[None] | None = None
        self.bridge = _Bridge(self, NAME)
        self.bridge.set_info_service("1.0", NAME, "Bridge")
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            self.add_accessory(self.bridge)
        except OSError as error:
            raise ContractError(f"the pairing cannot be kept in {file}: {error.strerror}") from None
        except (ValueError, LookupError, TypeError, AttributeError):
            advice = "restore a backup, or pair anew after: engine homekit reset"
            raise ContractError(f"the pairing in {file} is damaged; {advice}") from None
        self.bridge.set_info_service(serial_number=self.state.mac.replace(":", ""))

    def async_persist(self) -> None:
        """One write at a time, or an older state could replace a newer one."""
        self._is_unsaved = True
        if self._saving is None or self._saving.done():
            self._saving = asyncio.create_task(self._save())

    async def saved(self) -> None:
        if self._saving:
            await self._saving

    async def _save(self) -> None:
        while self._is_unsaved:
            self._is_unsaved = False
            try:
                await asyncio.to_thread(self.persist)
            except OSError as error:
                self.on_news(f"the pairing cannot be saved, and may not outlast a restart: {error.strerror}")

    def note_accessories(self) -> None:
        """Give the list of accessories a new number if it has changed, which makes controllers fetch it again."""
        if not self.state.set_accessories_hash(self.accessories_hash):
            return
        if self._clock.trusted():
            # The number keeps up with the hours, so that one which was used before a restore is not used again.
            hours = int(max(self._clock.wall() - self._pairing_file.made_at, 0) // 3600)
            self.state.config_version = max(self.state.config_version, hours % MAX_CONFIG_VERSION)
        self.async_persist()
        self.on_change()

    def async_update_advertisement(self) -> None:
        self.on_change()

    def pair(self, client_username_bytes: bytes, client_public: bytes, client_permissions: bytes) -> bool:
        self.on_news("another controller was paired" if self.state.paired else "paired with Apple Home")
        return bool(super().pair(client_username_bytes, client_public, client_permissions))

    def unpair(self, client_uuid: UUID) -> None:
        super().unpair(client_uuid)
        self.on_news("a controller was removed" if self.state.paired else "the pairing was ended in Apple Home")
        self.loop.call_soon(self._close_unpaired)  # after the answer

    def _close_unpaired(self) -> None:
        """The library would let a controller that was removed go on for as long as it stays connected."""
        for connection in list(self.http_server.connections.values()):
            controller = connection.handler and connection.handler.client_uuid
            if controller and controller not in self.state.paired_clients:
                connection.close()

    def client_connected(self, client_addr: tuple[str, int] | None) -> None:
        """The oldest connection that has not said who it is makes way."""
        unverified = [
            connection for connection in self.http_server.connections.values() if connection.hap_crypto is None
        ]
        for connection in unverified[:-MAX_UNVERIFIED_CONNECTIONS]:
            connection.close()

    def register_failed_pairing_attempt(self) -> None:
        """The library keeps the session key of a failed attempt, against which guesses would not be counted."""
        super().register_failed_pairing_attempt()
        self.setup_srp_verifier()

    def _collect_accessory_reads(self, hap_rep: list[dict[str, Any]]) -> list[Any]:
        """The list of accessories must have a value for everything, so it has the last ones. Only a read can fail.

        The library would drop the value of a read that fails, and does not tell a delegate which of the two is asked.
        """
        return []
