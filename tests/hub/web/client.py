"""A browser without a screen: it keeps its cookies, and posts forms as the page has them."""

import html
import re
from dataclasses import dataclass

import aiohttp

from tests.support.daemon import eventually

HOSTILE = '<script>alert("x")</script>'
PASSWORD = "correct horse"


@dataclass
class Seen:
    status: int
    path: str
    source: str

    @property
    def text(self):
        return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", self.source)).split())

    def value(self, name):
        """Of an input by its name or id, or of the text area."""
        pattern = rf'<input[^>]*(?:name|id)="{name}"[^>]* value="([^"]*)"|<textarea[^>]*name="{name}"[^>]*>\n([^<]*)'
        found = re.search(pattern, self.source)
        return html.unescape(found[1] if found[1] is not None else found[2])


class Client:
    def __init__(self, url, **options):
        self.url, self.csrf = url, ""
        self.http = aiohttp.ClientSession(url, cookie_jar=aiohttp.CookieJar(unsafe=True), **options)

    async def request(self, method, path, **options):
        async with self.http.request(method, path, **options) as response:
            seen = Seen(response.status, response.url.raw_path_qs, await response.text(errors="replace"))
        if 'name="csrf"' in seen.source:
            self.csrf = seen.value("csrf")
        return seen

    async def get(self, path, **options):
        return await self.request("GET", path, **options)

    async def post(self, path, /, **fields):
        return await self.request("POST", path, data={"csrf": self.csrf} | fields)

    async def activate(self, preview, file):
        fields = {name: preview.value(name) for name in ("text", "mark", "previewed")}
        return await self.post(f"/files/{file}", activate="", **fields)

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        await self.http.close()


def printed(daemon, pattern):
    return eventually(lambda: re.findall(pattern, daemon.log))[-1]


def url_of(daemon):
    return printed(daemon, r"Its page is at (\S+)/")


def code_of(daemon):
    return printed(daemon, r"The claim code is (\S+)")
