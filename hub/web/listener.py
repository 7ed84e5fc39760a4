"""The page's socket. It is bound at the start, and what serves it is loaded when someone first connects."""

import asyncio
import contextlib
import errno
import importlib
import logging
import secrets
import socket
import ssl
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from hub.control.hub import Hub
from hub.errors import Cause, Refusal
from hub.settings import Settings

_CODE_LETTERS = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"  # none that is mistaken for another

log = logging.getLogger(__name__)


def _claim_code() -> str:
    return "-".join("".join(secrets.choice(_CODE_LETTERS) for _ in range(4)) for _ in range(3))


@dataclass
class Listener:
    """The socket that the page and the API are served on.

    It outlasts a reopening of the hub, during which requests wait in its queue.
    """

    sock: socket.socket
    tls: ssl.SSLContext | None = None
    claim_code: str = field(default_factory=_claim_code)
    guest_key: str | None = None
    """`/login?key=` signs in with it. Only the demo has one."""
    reopening: asyncio.Event = field(default_factory=asyncio.Event)
    """Set it to have the hub closed and opened again, with its files as they then are."""

    @property
    def port(self) -> int:
        return int(self.sock.getsockname()[1])

    @property
    def url(self) -> str:
        host = self.sock.getsockname()[0]
        name = f"{socket.gethostname().partition('.')[0]}.local" if host in ("0.0.0.0", "::") else host
        return f"http{'s' if self.tls else ''}://{f'[{name}]' if ':' in name else name}:{self.port}"


@contextlib.contextmanager
def open_listener(directory: Path, settings: Settings) -> Iterator[Listener | None]:
    """Open the page's socket. Yield None if the port is taken and the owner never asked for it, so goals still run."""
    web = settings.web
    tls = _tls(directory, settings)
    family = socket.AF_INET6 if ":" in web.host else socket.AF_INET
    try:
        sock = socket.create_server((web.host, web.port), family=family, dualstack_ipv6=web.host == "::")
    except OSError as error:
        taken = error.errno == errno.EADDRINUSE
        why = "another program has that port" if taken else str(error.strerror).partition(" (")[0].lower()
        cause = f"the page cannot listen on {web.host} port {web.port}: {why}"
        if web.model_fields_set:
            key = "port" if taken or error.errno == errno.EACCES else "host"
            raise Refusal(Cause.CONFLICT, settings.file.fault(["web", key], cause)) from None
        log.warning("The hub runs on, but %s. Give [web] another port in %s.", cause, settings.file.name)
        sock = None
    with sock or contextlib.nullcontext():
        yield Listener(sock, tls) if sock else None


def _tls(directory: Path, settings: Settings) -> ssl.SSLContext | None:
    web = settings.web
    if web.certificate_file is None:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        # With no password given, OpenSSL would ask the terminal for one.
        context.load_cert_chain(directory / web.certificate_file, web.key_file and directory / web.key_file, "")
    except OSError as error:
        why = "they must be PEM, belong together and have no passphrase"
        cause = (
            f"the certificate and its key cannot be used: {why if isinstance(error, ssl.SSLError) else error.strerror}"
        )
        raise Refusal(Cause.INVALID_FILE, settings.file.fault(["web", "certificate_file"], cause)) from None
    return context


@contextlib.asynccontextmanager
async def answering(hub: Hub, listener: Listener | None) -> AsyncIterator[None]:
    tasks = [hub.tasks.spawn(_answer(hub, listener))] if listener else []
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
            await asyncio.wait([task])


async def _answer(hub: Hub, listener: Listener) -> None:
    loop = asyncio.get_running_loop()
    connected = asyncio.Event()
    loop.add_reader(listener.sock, connected.set)
    try:
        await connected.wait()
    finally:
        loop.remove_reader(listener.sock)
    try:
        server = await asyncio.to_thread(importlib.import_module, "hub.web.server")  # goals go on meanwhile
        await server.serve(hub, listener)
    except Exception:
        log.exception("The page has failed. Goals are kept without it.")
