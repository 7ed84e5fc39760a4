"""A double tap sends a form twice, and the browser shows only the second answer. So the second gets the first's."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from aiohttp import web

from hub.store.chain import EntryKind
from hub.store.journal import Journal

REPEAT_SECONDS = 5.0


@dataclass
class _Sent:
    fingerprint: bytes
    answered: asyncio.Event
    redirect: web.StreamResponse | None = None
    sequence: int = 0
    """The journal's end once it was done. After anyone's later change, the same form is meant anew."""


class RepeatedForms:
    """The last form of each browser, for a few seconds. Only one that worked, and led on to a page, is remembered."""

    def __init__(self) -> None:
        self._last: dict[str, _Sent] = {}

    def forget(self, browser: str) -> None:
        """Forget the browser's last form, so that sending it again after another form counts as new."""
        self._last.pop(browser, None)

    async def answer(
        self, browser: str, request: web.Request, journal: Journal, work: Callable[[], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        fingerprint = hashlib.sha256(request.raw_path.encode(errors="replace") + b"\n" + await request.read()).digest()
        if (first := self._last.get(browser)) and first.fingerprint == fingerprint:
            await first.answered.wait()
            if first.redirect is not None and not await journal.read(1, after=first.sequence, kinds=[EntryKind.OWNER]):
                return _copy(first.redirect)
        sent = self._last[browser] = _Sent(fingerprint, asyncio.Event())
        try:
            response = await work()
            sent.redirect = _copy(response) if response.status == 303 else None
            sent.sequence = journal.last_sequence
            return response
        finally:
            sent.answered.set()
            lasts = 0 if sent.redirect is None else REPEAT_SECONDS
            asyncio.get_running_loop().call_later(lasts, self._expire, browser, sent)

    def _expire(self, browser: str, sent: _Sent) -> None:
        if self._last.get(browser) is sent:
            del self._last[browser]


def _copy(redirect: web.StreamResponse) -> web.Response:
    copy = web.Response(status=redirect.status, headers={"Location": redirect.headers["Location"]})
    copy.cookies.update(redirect.cookies)
    return copy
