"""Devices' templates. Most only pick a key and take a direct path; Jinja is loaded for the first that does more."""

import functools
import json
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from integrations.mqtt.payload import Payload, UnreadableError

Pick: TypeAlias = Callable[[Payload], str | None]
"""Gives the text of one value, or None if the message does not mention it. Raises `UnreadableError`."""
Path: TypeAlias = tuple[str | int, ...]

MISSING: Any = object()
MAX_REMEMBERED = 1024  # characters of input

_STEP = r"""\.(\w+)|\[\s*(?:'([^'\\]*)'|"([^"\\]*)"|(\d{1,9}))\s*\]"""
_PATH = rf"value_json(?P<path>(?:{_STEP})*)"
_KEY = re.compile(rf"\s*\{{\{{\s*{_PATH}\s*(?:\|\s*is_defined\s*)?\}}\}}\s*")
_WHOLE = re.compile(r"\s*\{\{\s*value\s*\}\}\s*")
# Zigbee2MQTT's spelling of a boolean key. Jinja would turn a missing or null one into false.
_BOOLEAN = re.compile(rf"\{{% if {_PATH} %\}}true\{{% else %\}}false\{{% endif %\}}")
_MENTION = re.compile(rf"\b{_PATH}(?P<call>\s*\()?")
_MINDS_ABSENCE = re.compile(r"\bis (?:not )?(?:un)?defined\b|\|\s*d(?:efault)?\b|\.get\(")
_CLOCK = re.compile(r"now\b")
_BARE_VALUE = re.compile(r"""(?<![\w.'"])value\b""")


class Null(str):
    """What a key that holds JSON's null picks. It reads `None`, as in Jinja, but can be told from that word."""


_NULL = Null("None")


def picker(source: str | None, variables: Mapping[str, Any]) -> Pick:
    if source is None:
        return whole
    pick = _shared_picker(source)
    if isinstance(pick, _Rendered) and any(name in source for name in variables):
        return _Rendered(source, variables)
    return pick


def render(source: str, variables: Mapping[str, Any]) -> str | None:
    """The template's output, or None if it needs something that is not there. Raises `UnreadableError`."""
    from integrations.mqtt.templates import sandbox

    return sandbox.render(source, variables)


def whole(payload: Payload) -> str:
    return payload.text


def follow(value: Any, path: Path) -> Any:
    """What lies at the end of a path through JSON, or `MISSING`."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(str(step), MISSING)
        elif isinstance(value, list | str) and isinstance(step, int) and step < len(value):
            value = value[step]
        else:
            return MISSING
    return value


@functools.lru_cache(maxsize=4096)
def key(*path: str | int) -> Pick:
    def pick(payload: Payload) -> str | None:
        value = follow(payload.json, path) if payload.text else MISSING
        return None if value is MISSING else _NULL if value is None else str(value).strip()

    return pick


def _boolean(path: Path) -> Pick:
    def pick(payload: Payload) -> str | None:
        value = follow(payload.json, path) if payload.text else MISSING
        return None if value is MISSING else "None" if value is None else "true" if value else "false"

    return pick


@functools.lru_cache(maxsize=4096)
def _shared_picker(source: str) -> Pick:
    if _WHOLE.fullmatch(source):
        return whole
    if found := _KEY.fullmatch(source):
        return key(*_steps(found["path"]))
    if found := _BOOLEAN.fullmatch(source):
        return _boolean(_steps(found["path"]))
    return _Rendered(source, {})


def _steps(path: str) -> Path:
    steps = []
    for name, single, double, index in re.findall(_STEP, path):
        bare = name or index
        steps.append(int(bare) if re.fullmatch("0|[1-9][0-9]{0,8}", bare) else bare or single or double)
    return tuple(steps)


class _Rendered:
    """A template that takes Jinja.

    To Jinja a missing key is false, so `ON if value_json.leak else OFF` would make OFF of a battery report. A message
    with none of the keys that a template reads is not about it, unless the template says what to do without them.
    """

    __slots__ = ("_keys", "_minds_absence", "_paths", "source", "variables")

    def __init__(self, source: str, variables: Mapping[str, Any]) -> None:
        self.source = source
        self.variables = variables
        self._paths = {
            _steps(mention["path"])[: -1 if mention["call"] else None] for mention in _MENTION.finditer(source)
        }
        self._minds_absence = bool(_MINDS_ABSENCE.search(source) or _BARE_VALUE.search(source))
        steady = all(self._paths) and not (_CLOCK.search(source) or _BARE_VALUE.search(source))
        self._keys = {str(path[0]) for path in self._paths} if steady else set()
        """The keys that alone decide its output, if any do."""

    def __call__(self, payload: Payload) -> str | None:
        if not payload.value:
            return None
        known = {**self.variables, "value": payload.value}
        try:
            known["value_json"] = document = payload.json
        except UnreadableError:
            if (text := render(self.source, known)) is None and self._paths:
                raise
            return text or None
        concerned = not self._paths or any(follow(document, path) is not MISSING for path in self._paths)
        if not (concerned or self._minds_absence):
            return None
        # A gateway repeats every key in every message, so most of the time the answer is the last one.
        part = (
            self._keys and isinstance(document, dict) and {key: document[key] for key in self._keys & document.keys()}
        )
        if isinstance(part, dict) and len(said := json.dumps(part)) <= MAX_REMEMBERED:
            text = _remembered(self, said)
        else:
            text = render(self.source, known)
        return text if concerned else text or None


@functools.lru_cache(maxsize=1024)
def _remembered(template: _Rendered, said: str) -> str | None:
    return render(template.source, {**template.variables, "value_json": json.loads(said)})
