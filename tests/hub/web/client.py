"""A browser without a screen: it keeps its cookies, and posts forms as the page has them."""

import html
import re
from dataclasses import dataclass

import aiohttp
from multidict import MultiDict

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

    def form(self, action):
        """What a browser would send of the inputs in that form."""
        source = re.search(rf'<form method="post" action="{action}".*?</form>', self.source, re.DOTALL)[0]
        fields = MultiDict()
        for tag in re.findall(r"<input[^>]*>", source):
            given = {name: html.unescape(value) for name, value in re.findall(r'(\w+)="([^"]*)"', tag)}
            if given.get("type") not in ("checkbox", "radio"):
                fields.add(given["name"], given.get("value", ""))
            elif " checked" in tag:
                fields.add(given["name"], given.get("value", "on"))
        return fields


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
