"""What Home Assistant adds to Jinja, as far as devices' templates use it."""

import base64
import functools
import json
import math
import operator
import re
import struct
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

import jinja2
from jinja2.filters import make_attrgetter, sync_do_map
from jinja2.runtime import Context

from integrations.mqtt.payload import parse_json
from integrations.mqtt.templates.sizes import MAX_SIZE, bounded, check_percent_format, require, size

_NO_DEFAULT: Any = object()
_CLOCK_DURATION = re.compile(
    r"(?:(?P<days>\d+) (?:days?, )?)?(?:(?:(?P<hours>\d+):)?(?P<minutes>\d+):)?(?P<seconds>\d+(?:\.\d+)?)"
)
_ISO_DURATION = re.compile(
    r"P(?:(?P<days>\d+)D)?(?:T(?:(?P<hours>\d+)H)?(?:(?P<minutes>\d+)M)?(?:(?P<seconds>\d+(?:\.\d+)?)S)?)?"
)
_JINJA_FILTERS = """
    abs capitalize count d default dictsort e escape first items last length list lower max min reject rejectattr
    reverse select selectattr sort string striptags title trim truncate unique upper urlencode wordcount
"""


def _forgiving(convert: Callable[..., Any], default_at: int = 0) -> Callable[..., Any]:
    """Give a conversion a `default` argument, by name or at that position, for a value it cannot take."""

    def converted(value: Any, *args: Any, default: Any = _NO_DEFAULT, **kwargs: Any) -> Any:
        if len(args) > default_at:
            default = args[default_at]
            args = (*args[:default_at], *args[default_at + 1 :])
        if isinstance(value, jinja2.Undefined):
            raise jinja2.UndefinedError  # a missing key is no reading, whatever the default
        try:
            return convert(value, *args, **kwargs)
        except (ValueError, TypeError, OverflowError):
            if default is _NO_DEFAULT:
                raise
            return default

    return converted


def _int(value: Any, base: int = 10) -> int:
    try:
        return int(value, base) if isinstance(value, str) else int(value)
    except ValueError:
        return int(float(value))


def _round(value: Any, precision: int = 0, method: str = "common") -> float:
    number = float(value)
    scale = 10.0**precision
    if method == "half":
        number = round(number * 2) / 2
    elif method in ("ceil", "floor"):
        number = (math.ceil if method == "ceil" else math.floor)(number * scale) / scale
    else:
        number = round(number, precision)
    return int(number) if precision == 0 and method != "half" else number


def _bool(value: Any) -> bool:
    if isinstance(value, int | float):
        return bool(value)
    word = str(value).strip().lower()
    if word not in ("true", "yes", "on", "enable", "1", "false", "no", "off", "disable", "0"):
        raise ValueError("neither true nor false")
    return word in ("true", "yes", "on", "enable", "1")


def _is_number(value: Any) -> bool:
    try:
        return not isinstance(value, jinja2.Undefined) and math.isfinite(float(value))
    except (ValueError, TypeError):
        return False


def _is_defined(value: Any) -> Any:
    if isinstance(value, jinja2.Undefined):
        raise jinja2.UndefinedError
    return value


def _iif(value: Any, if_true: Any = True, if_false: Any = False, if_none: Any = _NO_DEFAULT) -> Any:
    return if_none if value is None and if_none is not _NO_DEFAULT else if_true if value else if_false


def _to_json(value: Any, *_: Any, sort_keys: bool = False, **__: Any) -> str:
    return json.dumps(_is_defined(value), separators=(",", ":"), sort_keys=sort_keys, default=_is_defined)


def _tojson(value: Any, *_: Any, **__: Any) -> str:
    return json.dumps(_is_defined(value), sort_keys=True, default=_is_defined)


@jinja2.pass_environment
def _join(environment: jinja2.Environment, value: Iterable[Any], d: str = "", attribute: Any = None) -> str:
    items = bounded(list(map(make_attrgetter(environment, attribute), value)))
    require(len(items) * len(str(d)) <= MAX_SIZE)
    return str(d).join(map(str, items))


@jinja2.pass_environment
def _sum(environment: jinja2.Environment, values: Iterable[Any], attribute: Any = None, start: float = 0) -> Any:
    """Sum numbers only, since a sum of lists would grow without a check."""
    return sum((value + 0 for value in map(make_attrgetter(environment, attribute), values)), start + 0)


def _replace(value: Any, old: Any, new: Any, count: int = -1) -> str:
    require(str(value).count(str(old)) * len(str(new)) <= MAX_SIZE)
    return str(value).replace(str(old), str(new), count)


def _format(pattern: Any, *args: Any, **kwargs: Any) -> str:
    check_percent_format(str(pattern), kwargs or args)
    return str(pattern) % (kwargs or args)


def _regex(find: str, ignorecase: bool) -> re.Pattern[str]:
    return re.compile(find, re.IGNORECASE if ignorecase else 0)


def _regex_replace(value: Any = "", find: str = "", replace: str = "", ignorecase: bool = False) -> str:
    require(size(str(value)) * size(replace) <= 8 * MAX_SIZE)
    return _regex(find, ignorecase).sub(replace, str(value))


def _regex_findall(value: Any, find: str = "", ignorecase: bool = False) -> list[Any]:
    return _regex(find, ignorecase).findall(str(value))


def _regex_findall_index(value: Any, find: str = "", index: int = 0, ignorecase: bool = False) -> Any:
    return _regex_findall(value, find, ignorecase)[index]


def _regex_match(value: Any, find: str = "", ignorecase: bool = False) -> bool:
    return bool(_regex(find, ignorecase).match(str(value)))


def _regex_search(value: Any, find: str = "", ignorecase: bool = False) -> bool:
    return bool(_regex(find, ignorecase).search(str(value)))


def _pack(value: Any, layout: str) -> bytes:
    require(struct.calcsize(layout) <= MAX_SIZE)
    return struct.pack(layout, value)


def _as_datetime(value: Any) -> datetime:
    if isinstance(value, datetime):
        return value
    return datetime.fromtimestamp(float(value), UTC) if _is_number(value) else datetime.fromisoformat(value)


def _as_timedelta(value: str) -> timedelta | None:
    """Parse `1 02:03:04` and its shorter forms, or ISO 8601's `P1DT2H3M4S`."""
    found = _CLOCK_DURATION.fullmatch(value) or _ISO_DURATION.fullmatch(value)
    return timedelta(**{unit: float(count) for unit, count in found.groupdict("0").items()}) if found else None


def _remap(value: float, low: float, high: float, new_low: float, new_high: float) -> float:
    return new_low + (value - low) * (new_high - new_low) / (high - low)


def _timestamp_custom(value: Any, date_format: str = "%Y-%m-%d %H:%M:%S", local: bool = True) -> str:
    return datetime.fromtimestamp(float(value), UTC).astimezone(None if local else UTC).strftime(date_format)


def _numbers(*args: Any) -> list[float]:
    return [float(value) for value in (args[0] if len(args) == 1 else args)]


def _median(ordered: list[float]) -> float:
    return (ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


class _Unchanged(jinja2.Undefined):
    """An entity's state. Templates print their own to mean "no change", so printing it makes the message no news."""

    def __str__(self) -> str:
        raise jinja2.UndefinedError


@jinja2.pass_context
def _map(context: Context, *args: Any, **kwargs: Any) -> Iterator[Any]:
    total = 0
    for item in sync_do_map(context, *args, **kwargs):
        require((total := total + size(item)) <= MAX_SIZE)
        yield item


def _mathematical(function: Callable[..., float], arguments: int = 0) -> Callable[..., Any]:
    return _forgiving(lambda *values: function(*map(float, values)), arguments)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "float": _forgiving(float),
    "int": _forgiving(_int),
    "bool": _forgiving(_bool),
    "is_number": _is_number,
    "iif": _iif,
    "log": _mathematical(math.log, 1),
    **{name: _mathematical(getattr(math, name)) for name in ("sqrt", "sin", "cos", "tan", "asin", "acos", "atan")},
    "average": lambda *args: math.fsum(numbers := _numbers(*args)) / len(numbers),
    "median": lambda *args: _median(sorted(_numbers(*args))),
    "atan2": _mathematical(math.atan2, 1),
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "clamp": lambda value, low, high: max(float(low), min(float(high), float(value))),
    "pack": _pack,
    "unpack": lambda value, layout, offset=0: struct.unpack_from(layout, value, offset)[0],
    "as_datetime": _forgiving(_as_datetime),
    "as_timestamp": _forgiving(lambda value: _as_datetime(value).timestamp()),
    "as_timedelta": _as_timedelta,
    "remap": _mathematical(_remap, 4),
    "as_local": lambda value: value.astimezone(),
    "slugify": lambda value, separator="_": re.sub("[^a-z0-9]+", separator[:1], value.lower()).strip(separator),
}
_FILTERS: dict[str, Callable[..., Any]] = {
    "round": _forgiving(_round, 2),
    "multiply": _mathematical(operator.mul, 1),
    "add": _mathematical(operator.add, 1),
    "is_defined": _is_defined,
    "from_json": _forgiving(parse_json),
    "to_json": _to_json,
    "tojson": _tojson,
    "safe": lambda value: value,
    "replace": _replace,
    "format": _format,
    "contains": operator.contains,
    "ord": ord,
    "from_hex": bytes.fromhex,
    "base64_decode": lambda value, encoding="utf-8": (
        base64.b64decode(value).decode(encoding) if encoding else base64.b64decode(value)
    ),
    "base64_encode": lambda value: base64.b64encode(value if isinstance(value, bytes) else value.encode()).decode(),
    "regex_match": _regex_match,
    "regex_search": _regex_search,
    "regex_replace": _regex_replace,
    "regex_findall": _regex_findall,
    "regex_findall_index": _regex_findall_index,
    "timestamp_custom": _forgiving(_timestamp_custom, 2),
    "timestamp_local": _forgiving(lambda value: _as_datetime(float(value)).astimezone().isoformat()),
    "timestamp_utc": _forgiving(lambda value: _as_datetime(float(value)).isoformat()),
}
_GLOBALS: dict[str, Any] = {
    "min": min,
    "max": max,
    "zip": zip,
    "pi": math.pi,
    "e": math.e,
    "now": lambda: datetime.now(UTC).astimezone(),
    "utcnow": lambda: datetime.now(UTC),
    "timedelta": timedelta,
    "strptime": _forgiving(datetime.strptime, 1),
    "this": {"state": _Unchanged(), "attributes": {}},
    "entity_id": "",
    "name": "",
    **dict.fromkeys(("states", "state_attr"), lambda *_: _Unchanged()),
    **dict.fromkeys(("is_state", "is_state_attr", "has_value"), lambda *_: False),
}


class _Dict:
    """`dict(...)`, and Zigbee2MQTT's `dict.from_keys(pairs)`."""

    from_keys: Any = staticmethod(dict)
    __call__: Any = from_keys


def _checked(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def checked(*args: Any, **kwargs: Any) -> Any:
        return bounded(function(*args, **kwargs))

    return checked


def install(environment: jinja2.Environment) -> None:
    """Keep only those of Jinja's filters that cannot multiply a value's size, and add ours."""
    offered = {name: environment.filters[name] for name in _JINJA_FILTERS.split()} | _FUNCTIONS | _FILTERS
    environment.filters = {name: _checked(function) for name, function in offered.items()}
    environment.filters |= {"join": _join, "map": _map, "sum": _sum, "bounded": bounded}
    kept = {name: environment.globals[name] for name in ("range", "namespace")}
    environment.globals = kept | _FUNCTIONS | _GLOBALS | {"dict": _Dict()}
    environment.tests |= {
        "match": _regex_match,
        "search": _regex_search,
        "is_number": _is_number,
        "contains": operator.contains,
        "string_like": lambda value: isinstance(value, str | bytes),
        "datetime": lambda value: isinstance(value, datetime),
        "list": lambda value: isinstance(value, list),
    }
