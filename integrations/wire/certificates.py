"""Devices that speak HTTPS with a certificate of their own, which the hub learns once and then insists on."""

import asyncio
import hashlib
import ssl

from yarl import URL

from integrations.wire.errors import LinkError, Redirected
from integrations.wire.http import ANSWER_SECONDS, within

HTTP_PORT = 80
HTTPS_PORT = 443


def secure_address(address: URL, error: LinkError | None = None) -> URL:
    """Where the same machine would speak HTTPS. A redirect can name the port, but never another machine."""
    port = HTTPS_PORT if address.port == HTTP_PORT else address.port
    if isinstance(error, Redirected):
        location = URL(error.location)
        if (location.scheme, location.host) != ("https", address.host):
            raise error
        port = location.port
    return URL(str(address.with_scheme("https").with_port(port)))


async def fingerprint(address: URL) -> str:
    """The SHA-256 of whatever certificate is shown there. Nothing is sent."""
    unchecked = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    unchecked.check_hostname = False
    unchecked.verify_mode = ssl.CERT_NONE
    async with within(ANSWER_SECONDS):
        _, writer = await asyncio.open_connection(address.host, address.port, ssl=unchecked)
    certificate = writer.get_extra_info("ssl_object").getpeercert(binary_form=True)
    writer.transport.abort()
    return hashlib.sha256(certificate).hexdigest()
