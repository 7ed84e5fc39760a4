"""Going through a plugin's flow: on the page as a browser would, or by the operations."""

import html
import re
from html.parser import HTMLParser

ENTER = None
"""In place of a button's label: the first one."""


class _Form(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.fields, self._select = [], None
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        it = dict(attributes)
        if tag == "input" and "name" in it and (it.get("type") != "checkbox" or "checked" in it):
            self.fields.append((it["name"], it.get("value", "on" if it.get("type") == "checkbox" else "")))
        elif tag == "select":
            self._select = it["name"]
            self.fields.append((self._select, None))
        elif tag == "option" and self._select and ("selected" in it or self.fields[-1][1] is None):
            self.fields[-1] = self._select, it["value"]


async def press(client, page, label, /, **typed):
    """Send the page's flow form with what it holds, but for what is typed."""
    form = next(it for it in re.findall(r"<form.*?</form>", page.source, re.DOTALL) if 'name="_run"' in it)
    buttons = {html.unescape(text): step for step, text in re.findall(r'name="_step" value="(.*?)".*?>(.*?)<', form)}
    fields = [(name, value) for name, value in _Form(form).fields if name not in typed]
    fields += [*((name, str(it)) for name, it in typed.items()), ("_step", buttons[label or next(iter(buttons))])]
    return await client.request("POST", html.unescape(re.search(r'action="(.*?)"', form)[1]), data=fields)


async def follow(client, page, text):
    links = re.findall(r'<a [^>]*href="([^"]*)"[^>]*>(.*?)</a>', page.source, re.DOTALL)
    return await client.get(html.unescape(next(path for path, inside in links if f">{text}<" in f">{inside}<")))


async def answer(home, step, button="", /, **answers):
    """The step that follows."""
    same = {key: step[key] for key in ("flow", "run", "turn", "values")}
    return await home.ask("flows.answer", button=button, answers=answers, **same)
