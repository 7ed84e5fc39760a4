"""What every request passes first: its host, its origin and who sent it.

A route is for owners alone, unless it is marked `open_to` a lower role, or `public`.
"""

import asyncio
import ipaddress
import math
import socket
from collections.abc import Awaitable, Callable
from typing import NamedTuple, TypeVar
from urllib.parse import urlencode, urlsplit

from aiohttp import web

from hub.control.accounts.accounts import is_current
from hub.control.rights import Account, UserRole
from hub.errors import Refusal
from hub.web.site import ASSISTANT_WRITES, SITE, STATUS_OF, Site

MAX_PUBLIC_BODY_BYTES = 8192
GIVE_WAY = 0.005  # a command takes several turns of the loop, and a client that never pauses would fill each
SAFE_METHODS = ("GET", "HEAD")
_LOCAL_DOMAINS = ("", ".local", ".lan", ".home.arpa")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "manifest-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Server": "engine",
}

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]
_Handler = TypeVar("_Handler", bound=Handler)
_PUBLIC: set[Handler] = set()
_ONCE: set[Handler] = set()
_ROLES: dict[object, UserRole] = {}
NO_PAGE: web.AppKey[Handler] = web.AppKey("no_page")
"""Answers for an address that has no page, or none for this person's role."""


def public(handler: _Handler) -> _Handler:
    """Mark a handler as needing no sign-in. Use it only for what says nothing about the house."""
    _PUBLIC.add(handler)
    return handler


def open_to(role: UserRole) -> Callable[[_Handler], _Handler]:
    """Mark a handler as open to people with that role or a higher one."""

    def mark(handler: _Handler) -> _Handler:
        _ROLES[handler] = role
        return handler

    return mark


def once(handler: _Handler) -> _Handler:
    """For a form that a double tap must not do twice. Every form for owners is one without this mark.

    The others work devices, where a second tap on "next track" is meant.
    """
    _ONCE.add(handler)
    return handler


def role_needed(handler: object) -> UserRole | None:
    """Return the role that a handler needs, or None if it is public."""
    return None if handler in _PUBLIC else _ROLES.get(handler, "owner")


class Caller(NamedTuple):
    account: Account
    session: str | None
    """The secret in a browser's cookie; None with a token."""
    read_only: bool
    """In the API. A browser's cookie only reads there, so no other site can make it act."""


CALLER = web.RequestKey("caller", Caller)


def caller_of(request: web.Request) -> Caller | None:
    """Who sent the request, as things stand now. A stream asks again before each write, and ends on None."""
    site = request.app[SITE]
    caller = None
    if _is_for_programs(request) and "Authorization" in request.headers:
        scheme, _, secret = request.headers["Authorization"].partition(" ")
        as_assistant = "Engine-Assistant" in request.headers
        if scheme.lower() == "bearer" and (found := site.access.token(secret.strip(), as_assistant=as_assistant)):
            token, holder = found
            caller = Caller(holder, None, token.read_only)
    elif session := request.cookies.get(site.cookie("session")):
        account = site.access.session(session, clock_trusted=site.hub.clock.trusted())
        caller = Caller(account, session, read_only=True) if account else None
    return caller if caller and is_current(site.hub, caller.account) else None


def account_of(request: web.Request) -> Account:
    """Return the account of a request that the guard has let in."""
    return request[CALLER].account


def failure(status: int, cause: str, *details: str) -> web.Response:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return web.json_response({"cause": cause, "details": details}, status=status, headers=headers)


@web.middleware
async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    if not _is_own_host(request, request.app[SITE]):
        raise web.HTTPForbidden(text="This hub does not go by that name. Add it to names under [web] in engine.toml.")
    if request.method not in SAFE_METHODS and not _is_own_origin(request):
        raise web.HTTPForbidden(text="This request came from another site.")
    if request.method in SAFE_METHODS:
        await asyncio.sleep(GIVE_WAY)
        return await _admit(request, handler)
    site = request.app[SITE]
    browser = request.cookies.get(site.cookie("session")) or request.remote or ""
    if not _is_done_once(request):
        site.repeats.forget(browser)
        return await _admit(request, handler)
    if (request.content_length or math.inf) > MAX_PUBLIC_BODY_BYTES and not caller_of(request):
        return await _admit(request, handler)
    # Before asking who it is, since the first of two taps on a new password ends the session that the second has.
    return await site.repeats.answer(browser, request, site.hub.journal, lambda: _admit(request, handler))


async def _admit(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        if request.match_info.handler in _PUBLIC:
            _limit_body(request)
        elif _is_for_programs(request):
            return await _for_programs(request, handler)
        elif caller := caller_of(request):
            request[CALLER] = caller
            if request.match_info.http_exception or not _has_role(request):
                return await request.app[NO_PAGE](request)
        else:
            back = (
                f"?{urlencode({'next': request.raw_path})}" if request.method == "GET" and request.path != "/" else ""
            )
            raise web.HTTPSeeOther(f"/login{back}")
        return await handler(request)
    except Refusal as refusal:
        return failure(STATUS_OF.get(refusal.cause, 400), refusal.cause.name, *refusal.details)


def _is_done_once(request: web.Request) -> bool:
    if _is_for_programs(request) or request.content_type != "application/x-www-form-urlencoded":
        return False
    return request.match_info.handler in _ONCE or role_needed(request.match_info.handler) == "owner"


def _is_for_programs(request: web.Request) -> bool:
    return request.path.startswith("/api/") or request.path in ("/api", "/metrics")


def _role_of_route(request: web.Request) -> UserRole:
    """Anyone who is signed in may learn that there is no such route."""
    return "guest" if request.match_info.http_exception else _ROLES.get(request.match_info.handler, "owner")


def _has_role(request: web.Request) -> bool:
    return account_of(request).has_role(_role_of_route(request))


async def _for_programs(request: web.Request, handler: Handler) -> web.StreamResponse:
    caller = caller_of(request)
    if caller is None:
        return failure(401, "NOT_SIGNED_IN", "send Authorization: Bearer TOKEN; engine token create NAME makes one")
    if caller.read_only and request.method not in SAFE_METHODS:
        return failure(403, "NOT_PERMITTED", "this needs a token that is not read-only")
    site = request.app[SITE]
    assistant = caller.account.assistant
    if (
        assistant
        and request.method not in SAFE_METHODS
        and not site.assistants_writes.admit(site.hub.clock.now(), assistant)
    ):
        return failure(
            429, "CONFLICT", f"an assistant asks for at most {ASSISTANT_WRITES} changes a minute; nothing was done"
        )
    request[CALLER] = caller
    caller.account.require(_role_of_route(request))
    try:
        return await handler(request)
    except web.HTTPClientError as error:
        return failure(error.status, "UNKNOWN_NAME" if error.status == 404 else "INVALID_VALUE", error.text or "")


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")


def _limit_body(request: web.Request) -> None:
    if request.body_exists and not 0 < (request.content_length or 0) <= MAX_PUBLIC_BODY_BYTES:
        raise web.HTTPRequestEntityTooLarge(MAX_PUBLIC_BODY_BYTES, request.content_length or 0)


def _is_own_origin(request: web.Request) -> bool:
    origin = request.headers.get("Origin")
    return origin is None or origin.partition("://")[2].lower() == request.headers.get("Host", "").lower()


def _is_own_host(request: web.Request, site: Site) -> bool:
    """Against DNS rebinding, where another site's name is made to lead here."""
    try:
        host = (urlsplit(f"//{request.headers.get('Host', '')}").hostname or "").removesuffix(".")
    except ValueError:
        return False
    settings = site.hub.settings.web
    machine = socket.gethostname().lower()
    local = (machine.partition(".")[0] + domain for domain in _LOCAL_DOMAINS)
    if host in ("localhost", machine, settings.host, *settings.names, *local):
        return True
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return False
    reached = request.get_extra_info("sockname", ("",))[0].removeprefix("::ffff:").partition("%")[0]
    return address.is_loopback or str(address) == reached
