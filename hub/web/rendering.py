"""The templates, and the words and numbers in them."""

import asyncio
from collections.abc import Mapping
from typing import Any

import jinja2
from markupsafe import Markup, escape

from engine_sdk import EvidenceGrade
from hub.sentences.labels import goal_title
from hub.sentences.language import say, say_for, template, time_of_day
from hub.web import assets
from hub.words import duration, listing, parse_time_of_day, spell, titled

_DOUBTS = {
    EvidenceGrade.INFERRED: template("assumed, {when}"),
    EvidenceGrade.CONFLICTING: template("sources disagree, {when}"),
    EvidenceGrade.STALE: template("too old to trust, {when}"),
}
_TONES = {
    **dict.fromkeys(("monitoring", "completed", "running"), "good"),
    **dict.fromkeys(("uncertain", "failing"), "warn"),
    **dict.fromkeys(("degraded", "refused"), "bad"),
    "active": "busy",
}


def _spaced(name: str) -> str:
    return name.replace("_", " ")


def capital(text: str) -> str:
    """A sentence that starts with a name keeps the name as it is typed in a goal."""
    first = text.partition(" ")[0]
    return text[:1].upper() + text[1:] if first.rstrip(",:;").isalpha() else text


@jinja2.pass_context
def _called(context: jinja2.runtime.Context, name: str) -> str:
    """A device's or an area's name as it was typed."""
    return str(context["layout"].label_of_name(name))


@jinja2.pass_context
def _goal_title(context: jinja2.runtime.Context, id: str) -> str:
    return goal_title(id, context["layout"].names)


def _size(count: float) -> str:
    unit, size = next((scale for scale in (("GB", 1e9), ("MB", 1e6)) if count >= scale[1]), ("kB", 1e3))
    return f"{count / size:.3g} {unit}" if count / size < 999 else f"{count / size:.0f} {unit}"


def _say_marked(text: str, /, **fields: object) -> Markup:
    """Like `say`, for a sentence with a link or other markup in a field."""
    return escape(say(text, **{name: f"{{{name}}}" for name in fields})).format(**fields)


def _ago(age: float | None) -> str:
    if age is None:
        return say("never heard")
    return say("just now") if age < 60 else say("{age} ago", age=duration(age - age % 60))


def _heard(seen: Mapping[str, Any]) -> str:
    """When a reading was heard, and any doubt about it."""
    doubt = _DOUBTS.get(seen["grade"])
    return say(doubt, when=_ago(seen["age"])) if doubt else _ago(seen["age"])


def _clock(moment: str) -> str:
    return time_of_day(parse_time_of_day(moment[11:16]))


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("hub.web"),
    autoescape=True,
    auto_reload=False,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_compiled: dict[str, jinja2.Template] = {}
_templates.globals["assets"] = assets.URLS
_templates.globals |= {"say": say, "say_for": say_for, "say_marked": _say_marked}
_templates.filters |= {
    "spaced": _spaced,
    "capital": capital,
    "titled": titled,
    "called": _called,
    "goal_title": _goal_title,
    "spell": spell,
    "size": _size,
    "duration": duration,
    "listing": listing,
    "ago": _ago,
    "heard": _heard,
    "clock": _clock,
    "when": lambda moment: f"{moment[:10]} {_clock(moment)}",
    "tone": lambda status: _TONES.get(status, "calm"),
}


async def render(file: str, context: Mapping[str, object]) -> str:
    """Compiling is slow, and done once, in a thread. Filling in is quick, and a thread would only hold up the loop."""
    for name in {file, "layout.html", "parts.html", "controls.html"} - _compiled.keys():
        _compiled[name] = await asyncio.to_thread(_templates.get_template, name)
    return _compiled[file].render(context)
