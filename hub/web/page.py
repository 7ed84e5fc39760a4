"""A page is one module in `pages/` with a `Page`, its templates, and a line in `pages/__init__.py`.

    page = Page(Link("Plugins", "/plugins", "Settings", "What is installed"))

    @page.get("/plugins")
    async def show(visit):
        return await visit.render("plugins.html", **await visit.ask("plugins.list"))

    @page.post("/plugins", again=show)
    async def change(visit):
        await visit.ask("plugins.change", name=visit["name"])
        return visit.done("Saved.", "/plugins")

Signing in, the CSRF check and showing a refusal are done here. A route is for owners alone unless it names a lower
role, as in `@page.get("/plans", role="member")`, and the menus show a link to those who may follow it. `visit.ask`
applies the person's rights. A page for guests that reads the hub in any other way must keep to `visit.sees(id)`.
"""

import hmac
from collections.abc import Awaitable, Callable

from aiohttp import web

from hub.control.rights import UserRole
from hub.errors import Cause, Refusal
from hub.sentences import formats
from hub.web import guard
from hub.web.site import Link
from hub.web.visit import Visit, local_path

View = Callable[[Visit], Awaitable[web.StreamResponse]]


class Page:
    def __init__(self, link: Link | None = None) -> None:
        self.link = link
        self.routes: list[web.RouteDef] = []

    def get(self, path: str, *, role: UserRole = "owner", public: bool = False) -> Callable[[View], View]:
        def register(view: View) -> View:
            async def handle(request: web.Request) -> web.StreamResponse:
                return await _shown(view, Visit(request))

            self.routes.append(web.get(path, guard.public(handle) if public else guard.open_to(role)(handle)))
            return view

        return register

    def post(
        self,
        path: str,
        *,
        again: View | None = None,
        role: UserRole = "owner",
        public: bool = False,
        once: bool = False,
    ) -> Callable[[View], View]:
        """A refusal shows `again`, with what was typed. Without one it goes back to the form's page as a notice.

        With `once`, a double tap does it once, and both taps get its answer.
        """

        def register(view: View) -> View:
            async def handle(request: web.Request) -> web.StreamResponse:
                visit = Visit(request)
                visit.shown_at = _came_from(request)
                await visit.read_form()
                if not public and not (visit.csrf and hmac.compare_digest(visit["csrf"].encode(), visit.csrf.encode())):
                    visit.reject(Refusal(Cause.NOT_PERMITTED, "this form is out of date, so nothing was changed"))
                    return await _shown(again or _refused, visit)
                try:
                    with formats.using(visit.account.formats):
                        return await view(visit)
                except Refusal as refusal:
                    if again is None or visit.is_quick:
                        return visit.done("; ".join(refusal.details), good=False)
                    visit.reject(refusal)
                finally:
                    visit.site.pusher.after_a_form()
                return await _shown(again, visit)

            if once:
                guard.once(handle)
            self.routes.append(web.post(path, guard.public(handle) if public else guard.open_to(role)(handle)))
            return view

        return register


async def no_page(request: web.Request) -> web.StreamResponse:
    """The address of a form leads to the nearest page above it, as after Back or a reload."""
    visit, missing = Visit(request), request.match_info.http_exception
    if missing is None:
        visit.reject(Refusal(Cause.NOT_PERMITTED, f"this is not open to a {visit.account.role}"))
    elif missing.status == 405 and request.method == "GET":
        for above in request.rel_url.parent, request.rel_url.parent.parent:
            if not (await request.app.router.resolve(request.clone(rel_url=above))).http_exception:
                return visit.done(to=local_path(above.raw_path))
        return visit.done(to="/")
    else:
        visit.reject(Refusal(Cause.UNKNOWN_NAME, "there is no such page"))
    return await _refused(visit)


def _came_from(request: web.Request) -> str:
    _, _, rest = request.headers.get("Referer", "").partition("://")
    return local_path(f"/{rest.partition('/')[2]}")


async def _shown(view: View, visit: Visit) -> web.StreamResponse:
    try:
        with formats.using(visit.account.formats):
            return await view(visit)
    except Refusal as refusal:
        visit.reject(refusal)
        return await _refused(visit)


async def _refused(visit: Visit) -> web.StreamResponse:
    return await visit.render("refused.html")
