"""A page is one module in `pages/` with a `Page`, its templates, and a line in `pages/__init__.py`.

    page = Page(Link("Plugins", "/plugins", "Settings", "What is installed"))

    @page.get("/plugins")
    async def show(ctx):
        return await ctx.render("plugins.html", **await ctx.ask("plugins.list"))

    @page.post("/plugins", again=show)
    async def change(ctx):
        await ctx.ask("plugins.change", name=ctx["name"])
        return ctx.done("Saved.", "/plugins")

Signing in, the CSRF check and showing a refusal are done here. A route is for owners alone unless it names a lower
role, as in `@page.get("/plans", role="member")`, and the menus show a link to those who may follow it. `ctx.ask`
applies the person's rights. A page for guests that reads the hub in any other way must keep to `ctx.sees(id)`.
"""

import hmac
from collections.abc import Awaitable, Callable

from aiohttp import web

from hub.control.rights import UserRole
from hub.errors import Cause, Refusal
from hub.sentences import formats
from hub.web import guard
from hub.web.request_context import RequestContext, local_path
from hub.web.site import MenuEntry

View = Callable[[RequestContext], Awaitable[web.StreamResponse]]


class Page:
    """Collects the routes of one page."""

    def __init__(self, link: MenuEntry | None = None) -> None:
        self.link = link
        self.routes: list[web.RouteDef] = []

    def get(self, path: str, *, role: UserRole = "owner", public: bool = False) -> Callable[[View], View]:
        def register(view: View) -> View:
            async def handle(request: web.Request) -> web.StreamResponse:
                return await _shown(view, RequestContext(request))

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
                ctx = RequestContext(request)
                ctx.shown_at = _came_from(request)
                await ctx.read_form()
                if not public and not (ctx.csrf and hmac.compare_digest(ctx["csrf"].encode(), ctx.csrf.encode())):
                    ctx.reject(Refusal(Cause.NOT_PERMITTED, "this form is out of date, so nothing was changed"))
                    return await _shown(again or _refused, ctx)
                try:
                    with formats.using(ctx.account.formats):
                        return await view(ctx)
                except Refusal as refusal:
                    if again is None or ctx.is_quick:
                        return ctx.done("; ".join(refusal.details), good=False)
                    ctx.reject(refusal)
                finally:
                    ctx.site.pusher.after_a_form()
                return await _shown(again, ctx)

            if once:
                guard.once(handle)
            self.routes.append(web.post(path, guard.public(handle) if public else guard.open_to(role)(handle)))
            return view

        return register


async def no_page(request: web.Request) -> web.StreamResponse:
    """The address of a form leads to the nearest page above it, as after Back or a reload."""
    ctx = RequestContext(request)
    missing = request.match_info.http_exception
    if missing is None:
        ctx.reject(Refusal(Cause.NOT_PERMITTED, f"this is not open to a {ctx.account.role}"))
    elif missing.status == 405 and request.method == "GET":
        for above in request.rel_url.parent, request.rel_url.parent.parent:
            if not (await request.app.router.resolve(request.clone(rel_url=above))).http_exception:
                return ctx.done(to=local_path(above.raw_path))
        return ctx.done(to="/")
    else:
        ctx.reject(Refusal(Cause.UNKNOWN_NAME, "there is no such page"))
    return await _refused(ctx)


def _came_from(request: web.Request) -> str:
    _, _, rest = request.headers.get("Referer", "").partition("://")
    return local_path(f"/{rest.partition('/')[2]}")


async def _shown(view: View, ctx: RequestContext) -> web.StreamResponse:
    try:
        with formats.using(ctx.account.formats):
            return await view(ctx)
    except Refusal as refusal:
        ctx.reject(refusal)
        return await _refused(ctx)


async def _refused(ctx: RequestContext) -> web.StreamResponse:
    return await ctx.render("refused.html")
