"""One request for a page: what was typed, and the ways to answer."""

import asyncio
import hmac
import re
import secrets
from collections.abc import AsyncIterator, Sequence
from urllib.parse import parse_qs, quote, unquote, urlencode, urlsplit

from aiohttp import BodyPartReader, web
from multidict import MultiDict

from hub.control.hub import Json
from hub.control.operations import allowed, perform
from hub.control.rights import Account
from hub.errors import Cause, Refusal
from hub.web import assets, pieces, rendering
from hub.web.guard import CALLER, caller_of
from hub.web.house import frame
from hub.web.site import GUESS_WINDOW, SITE, STATUS_OF

MAX_FIELDS = 5000
FORM_SECONDS = 30.0
_MAX_NOTICE = 600
_SECRET_SECONDS = 60.0
_NOBODY = Account("nobody", "guest")
_MAX_FIELDS_BEFORE_FILE = 20
_CHUNK = 2**16


class RequestContext:
    """One request for a page: who asks, what they typed, and the ways to answer."""

    def __init__(self, request: web.Request) -> None:
        self.request = request
        self.site = request.app[SITE]
        self.query = request.query
        self.hub = self.site.hub
        caller = request.get(CALLER) or caller_of(request)
        self.session: str | None = caller.session if caller else None
        self.account: Account = caller.account if caller else _NOBODY
        """Who is signed in. On a public page that may be a guest without rooms."""
        self.actor = self.account.actor
        self.form: MultiDict[str] = MultiDict()
        self.errors: Sequence[str] = ()
        """Why the form was rejected. It is then shown again, with what was typed."""
        self.status = 200
        self.shown_at = "/"
        """Where the page that answers a form can be fetched."""
        self._file: BodyPartReader | None = None

    def __getitem__(self, name: str) -> str:
        """A part of the path, else a field of the form without its outer spaces."""
        return self.request.match_info.get(name) or self.form.get(name, "").strip()

    @property
    def csrf(self) -> str:
        return hmac.new(self.session.encode(), b"csrf", "sha256").hexdigest()[:32] if self.session else ""

    @property
    def is_quick(self) -> bool:
        """The script sent it from a piece. What changes is pushed, so the answer is only a notice."""
        return "X-Quick" in self.request.headers

    @property
    def here(self) -> str:
        return self.request.raw_path if self.request.method == "GET" else self.shown_at

    def setting(self) -> tuple[str, str]:
        """The name and the value that a control sent. A key has both in one field."""
        name, _, value = self["set"].partition("=")
        return (name, value) if name else (self["name"], self["value"])

    def is_edited(self, name: str) -> bool:
        """Return whether the field differs from what its page showed.

        Saving an unedited one could undo another's change.
        """
        return self[name] != self.form.get(f"shown_{name}")

    def asked_number(self, name: str) -> int | None:
        typed = self.query.get(name, "")
        return int(typed) if typed.isdecimal() and len(typed) < 16 else None

    async def ask(self, operation: str, /, **arguments: object) -> Json:
        return await perform(self.hub, operation, arguments, self.account)

    def may(self, operation: str) -> bool:
        return allowed(self.account, operation)

    def sees(self, id: str | None) -> bool:
        """An area, device or entity."""
        return self.account.sees(self.hub.layout, id)

    async def read_form(self) -> None:
        """Read the posted form, stopping at its file if it has one."""
        try:
            async with asyncio.timeout(FORM_SECONDS):
                if self.request.content_type == "multipart/form-data":
                    await self._read_until_file()
                else:
                    self.form.extend((name, str(value)) for name, value in (await self.request.post()).items())
        except (ValueError, LookupError, TimeoutError):
            raise web.HTTPBadRequest(text="The form cannot be read.") from None
        if len(self.form) > MAX_FIELDS:
            raise web.HTTPBadRequest(text=f"A form has at most {MAX_FIELDS} fields.")

    async def _read_until_file(self) -> None:
        reader = await self.request.multipart()
        for _ in range(_MAX_FIELDS_BEFORE_FILE):
            part = await reader.next()
            if not isinstance(part, BodyPartReader):
                return
            if part.filename is not None:
                self._file = part
                return
            self.form.add(part.name or "", await part.text())

    @property
    def has_file(self) -> bool:
        return self._file is not None and bool(self._file.filename)

    async def upload(self, max_bytes: int) -> AsyncIterator[bytes]:
        """The form's file, which must be its last field, in pieces."""
        if self._file is None or not self._file.filename:
            raise Refusal(Cause.INVALID_VALUE, "choose a file first")
        size = 0
        while not self._file.at_eof():
            try:
                chunk = await asyncio.wait_for(self._file.read_chunk(_CHUNK), FORM_SECONDS)
            except (ValueError, TimeoutError):
                raise Refusal(Cause.INVALID_VALUE, "the upload broke off") from None
            size += len(chunk)
            if max(size, (self.request.content_length or 0) - _CHUNK) > max_bytes:
                raise Refusal(Cause.INVALID_VALUE, f"the file is larger than {max_bytes // 2**20} MiB")
            yield chunk

    def count_guess(self) -> None:
        if not self.site.guesses.admit(self.hub.clock.now(), self.request.remote or ""):
            self.status = 429
            raise Refusal(Cause.NOT_PERMITTED, "too many tries; wait a minute")

    async def check_password(self, field: str = "password") -> Account:
        """Check a password, to sign in or before something for which a session alone is not enough."""
        self.count_guess()
        name = self.account.name if CALLER in self.request else self["name"]
        account = await asyncio.to_thread(self.site.access.signs_in, self.form.get(field, ""), name)
        if account is None:
            self.status = 403 if self.session else 401
            raise Refusal(Cause.NOT_PERMITTED, f"that is not the {'name or the ' * bool(self['name'])}password")
        self.site.guesses.forgive(self.request.remote or "")
        return account

    def reject(self, refusal: Refusal) -> None:
        self.errors = refusal.details
        if self.status == 200:
            mistyped = self.form and refusal.cause is Cause.UNKNOWN_NAME  # in the form, not in the address
            self.status = 400 if mistyped else STATUS_OF.get(refusal.cause, 400)

    async def render(self, template: str, /, **context: object) -> web.Response:
        cookie = self.site.cookie("notice")
        refreshing = "X-Refresh" in self.request.headers
        tone, _, notice = unquote("" if refreshing else self.request.cookies.get(cookie, "")).partition(":")
        shared = {
            "here": self.here,
            "posted": self.request.method != "GET",
            "assets_version": assets.VERSION,
            "path": self.request.path,
            "query": self.query,
            "layout": self.hub.layout,
            "account": self.account,
            "may": self.may,
            "sees": self.sees,
            "csrf": self.csrf,
            "typed": self.form,
            "errors": self.errors,
            "notice": {"good": tone == "good", "text": notice},
            "welcome": "?welcome" if "welcome" in self.query else "",
            "hub": self.session and await self._frame(),
        }
        text = await rendering.render(template, shared | context)
        response = web.Response(text=text, content_type="text/html", status=self.status)
        if self.status == 429:
            response.headers["Retry-After"] = f"{GUESS_WINDOW:.0f}"
        if notice:
            response.del_cookie(cookie)
        return response

    async def showing(self, piece: pieces.Piece, view: str, id: str = "", **more: str) -> Json:
        """Return the context of a page whose body is a piece. The other arguments tell its stream which piece."""
        asked = {"view": view, "id": id, "page": self.asked_number("page") or 1, **more}
        return {"body": await self._drawn(piece), "view": urlencode(asked)}

    async def _drawn(self, piece: pieces.Piece) -> str:
        return pieces.signed(await pieces.whole(self.hub, pieces.as_viewer(self.account), piece), self.csrf, self.here)

    async def _frame(self) -> Json:
        return {
            "welcome_steps": [(link.path, link.title) for link in self.site.links if link.welcome],
            "count": await self._drawn(frame.COUNT),
            "pause": await self._drawn(frame.PAUSE),
            "links": [link for link in self.site.links if self.account.has_role(link.role) and link.shown(self.hub)],
        }

    def done(self, notice: str = "", to: str | None = None, *, good: bool = True) -> web.Response:
        """Redirect to a page with a notice of what happened.

        By default that is the form's `next`, or else its own page.
        """
        if self.is_quick:
            return quick_answer(notice, good=good)
        to = self._onward(to or local_path(self["next"] or self.shown_at))
        response = web.Response(status=303, headers={"Location": to})
        if notice:
            self.set_cookie(response, "notice", quote(f"{'good' if good else 'bad'}:{notice}"[:_MAX_NOTICE])[:3000], 60)
        return response

    def _onward(self, to: str) -> str:
        """The address, marked as part of the first visit if this request is. That visit ends on Home."""
        parts = urlsplit(to)
        is_marked = "welcome" in parse_qs(parts.query, keep_blank_values=True)
        if "welcome" not in self.query or is_marked or parts.path == "/":
            return to
        return parts._replace(query=f"{parts.query}&welcome".removeprefix("&")).geturl()

    def show_secret(self, result: Json, to: str) -> web.Response:
        """Like `done`, for a result that cannot be had again. That page finds it in `secret_shown`, for a minute."""
        key = (self.session, self._onward(f"{to}?made={secrets.token_hex(6)}"))
        self.site.secrets[key] = result
        asyncio.get_running_loop().call_later(_SECRET_SECONDS, self.site.secrets.pop, key)
        return self.done(to=key[1])

    def secret_shown(self) -> Json | None:
        return self.site.secrets.get((self.session, self.request.raw_path))

    @property
    def origin(self) -> str:
        """How another browser reaches the hub: as this one did, unless that was from the hub's own machine."""
        if self.request.url.host in ("localhost", "127.0.0.1", "::1"):
            return self.site.listener.url
        over_tls = self.request.secure or self.request.headers.get("Referer", "").startswith("https:")
        return f"{'https' if over_tls else 'http'}://{self.request.host}"

    def reopen(self, notice: str, to: str) -> web.Response:
        """Like `done`, but the next page comes from a hub that was opened anew."""
        self.site.listener.reopening.set()
        response = self.done(notice, to)
        response.force_close()
        return response

    def set_cookie(self, response: web.Response, purpose: str, value: str, seconds: float) -> None:
        secure = self.request.secure or self.request.headers.get("Origin", "").startswith("https:")
        name = self.site.cookie(purpose)
        response.set_cookie(name, value, max_age=int(seconds), httponly=True, samesite="Lax", secure=secure)


def quick_answer(notice: str = "", *, good: bool = True) -> web.Response:
    return web.json_response({"notice": rendering.capital(notice[:_MAX_NOTICE]), "good": good})


def address(*parts: str) -> str:
    return "".join(f"/{quote(part, safe='')}" for part in parts)


def local_path(typed: str) -> str:
    """Return the typed path if it is one of this site, and otherwise `/`."""
    return typed if re.fullmatch(r"/(?![/\\])[!-~]{0,2000}", typed) else "/"


def attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}
