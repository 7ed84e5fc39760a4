"""A connection to one node, on aioesphomeapi. All that can go wrong with it is a `LinkError`."""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator, Iterator
from typing import Any

from aioesphomeapi import APIClient, ConnectionClosedEvent, DeviceInfo, EntityInfo, api_pb2, core
from aioesphomeapi.model_conversions import LIST_ENTITIES_SERVICES_RESPONSE_TYPES
from yarl import URL

from integrations.wire.errors import LimitExceeded, LinkError, SecretRefused, Unreachable, text_of

ANSWER_SECONDS = 15.0  # an ESP8266 on weak Wi-Fi is slow to shake hands, and to list what it has
KEEPALIVE = 5.0  # the library gives up after 4.5 times this, so a power cut shows within 35 s
MAX_ENTITIES = 1000


class KeyNeeded(SecretRefused):
    """The node is encrypted, and the hub sent it no key."""


class WrongKey(SecretRefused):
    """A node says who it is before it checks the key."""

    def __init__(self, name: str | None, mac: str | None) -> None:
        super().__init__("does not accept the encryption key")
        self.name = text_of(name)
        self.identity = identity_of(mac)


class Client(APIClient):
    """The connection to one ESPHome node."""

    def __init__(self, address: URL, key: str | None, timezone: str | None) -> None:
        """With a `timezone`, a node that asks is told the time."""
        super().__init__(
            address.host or "",
            address.port or 0,
            client_info="Engine Hub",
            keepalive=KEEPALIVE,
            noise_psk=key,
            timezone=timezone,
            provide_time=timezone is not None,
        )
        self.closed: asyncio.Future[ConnectionClosedEvent] = asyncio.get_running_loop().create_future()
        self.add_connection_closed_callback(lambda event: None if self.closed.done() else self.closed.set_result(event))

    async def inventory(self) -> tuple[DeviceInfo, list[EntityInfo]]:
        connection = self._get_connection()
        count = 0

        def counted(_: Any) -> None:
            nonlocal count
            count += 1
            if count == MAX_ENTITIES + 1:
                connection.force_disconnect()

        stop_counting = connection.add_message_callback(counted, tuple(LIST_ENTITIES_SERVICES_RESPONSE_TYPES))
        try:
            with as_link_error():
                async with asyncio.timeout(ANSWER_SECONDS):
                    node, entities, _ = await self.device_info_and_list_entities()
        finally:
            stop_counting()
            if count > MAX_ENTITIES:
                raise LimitExceeded(f"has more than {MAX_ENTITIES} entities")
        return node, entities

    def ask_states_again(self) -> None:
        """The library's public way would also add a listener each time, which cannot be removed."""
        self._get_connection().send_message(api_pb2.SubscribeStatesRequest())  # type: ignore[attr-defined]


@contextlib.asynccontextmanager
async def connected(address: URL, key: str | None, timezone: str | None = None) -> AsyncIterator[Client]:
    client = Client(address, key, timezone)
    try:
        with as_link_error():
            async with asyncio.timeout(ANSWER_SECONDS):
                await client.connect(login=True, log_errors=False)
            yield client
    finally:
        await client.disconnect(force=True)


@contextlib.contextmanager
def as_link_error() -> Iterator[None]:
    """The library's own words are left out, since they may quote what the node sent."""
    try:
        yield
    except core.RequiresEncryptionAPIError:
        raise KeyNeeded("needs its encryption key") from None
    except core.EncryptionErrorAPIError:
        raise LinkError("sent something that cannot be decrypted") from None
    except core.InvalidEncryptionKeyAPIError as error:
        raise WrongKey(error.received_name, error.received_mac) from None
    except core.EncryptionPlaintextAPIError:
        raise LinkError(
            "is not encrypted, although the hub has a key for it. If you took it out, add the node again"
        ) from None
    except core.InvalidAuthAPIError:
        raise LinkError(
            "wants an API password, which ESPHome has given up. Give it an encryption key instead"
        ) from None
    except core.ProtocolAPIError:
        raise LinkError("does not answer as an ESPHome node does") from None
    except core.ResolveAPIError:
        raise Unreachable("has a name that cannot be found on the network") from None
    except (TimeoutError, core.TimeoutAPIError, core.PingFailedAPIError):
        raise Unreachable("does not answer") from None
    except core.APIConnectionError:
        raise Unreachable("cannot be reached") from None


def identity_of(mac: str | None) -> str | None:
    """Return a MAC address as a node announces it, in twelve lower-case digits, or None if it is not one."""
    digits = (mac or "").lower().replace(":", "")
    return digits if re.fullmatch(r"[0-9a-f]{12}", digits) else None
