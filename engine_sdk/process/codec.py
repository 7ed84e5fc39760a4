"""The SDK's records as JSON, and back. Nothing else can be made from a message.

What JSON has no form for is an object whose key `$` names its type. A field that has its default is left out.
"""

import base64
import dataclasses
import functools
import json
from collections.abc import Callable, Mapping
from datetime import date, datetime, time
from enum import Enum
from pathlib import Path, PurePath
from typing import Any

import engine_sdk
from engine_sdk import flows

_TAG = "$"
_PLAIN = frozenset({type(None), bool, int, float, str})
_CONTAINERS: Mapping[str, Callable[[Any], object]] = {
    "tuple": tuple,
    "set": frozenset,
    "pairs": dict,
    "bytes": base64.b64decode,
    "path": Path,
    **{kind.__name__: kind.fromisoformat for kind in (date, datetime, time)},
}

SDK_TYPES: Mapping[str, type] = {
    name: kind
    for module in (engine_sdk, flows)
    for name in module.__all__
    if isinstance(kind := getattr(module, name), type)
    if dataclasses.is_dataclass(kind) or issubclass(kind, Enum | Exception)
}


def encode(value: object) -> bytes:
    """Encode a value for the channel. Raises `TypeError` unless it is plain data or one of the SDK's records."""
    return _to_json(_pack(value)).encode()


def decode(data: bytes | bytearray) -> Any:
    """Decode a value from the channel. Raises `ValueError` for data that `encode` cannot have written."""
    try:
        return _from_json(data.decode())
    except (KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"{type(error).__name__}: {error}") from None


def sdk_type(kind: type) -> type | None:
    """The SDK's class that this is, or derives from."""
    return next((base for base in kind.__mro__ if SDK_TYPES.get(base.__name__) is base), None)


def _pack(value: Any) -> Any:
    kind = type(value)
    return value if kind in _PLAIN else _packer(kind)(value)  # type: ignore[arg-type]


@functools.cache
def _packer(kind: type) -> Callable[[Any], Any]:
    if (own := sdk_type(kind)) and dataclasses.is_dataclass(own):
        defaults = [(field.name, field.default) for field in dataclasses.fields(own) if field.init]
        return functools.partial(_pack_record, own.__name__, defaults)
    if own and issubclass(own, Enum):
        return lambda member: {_TAG: own.__name__, "value": member.value}
    packers: list[tuple[Any, Callable[[Any], Any]]] = [
        (str | int | float, lambda value: value),  # a library's own kind of number arrives as a plain one
        (list, lambda items: [_pack(item) for item in items]),
        (tuple, lambda items: {_TAG: "tuple", "of": [_pack(item) for item in items]}),
        (set | frozenset, lambda items: {_TAG: "set", "of": [_pack(item) for item in items]}),
        (Mapping, _pack_mapping),
        (bytes | bytearray, lambda data: {_TAG: "bytes", "of": base64.b64encode(data).decode()}),
        (PurePath, lambda path: {_TAG: "path", "of": str(path)}),
        (datetime, lambda moment: {_TAG: "datetime", "of": moment.isoformat()}),
        (date, lambda day: {_TAG: "date", "of": day.isoformat()}),
        (time, lambda moment: {_TAG: "time", "of": moment.isoformat()}),
    ]
    for base, packer in packers:
        if issubclass(kind, base):
            return packer
    raise TypeError(f"a {kind.__name__} cannot be sent to another process")


def _pack_record(name: str, defaults: list[tuple[str, object]], record: object) -> dict[str, Any]:
    packed = {_TAG: name}
    for field, default in defaults:
        if (value := getattr(record, field)) is not default:
            packed[field] = _pack(value)
    return packed


def _pack_mapping(mapping: Mapping[Any, Any]) -> dict[str, Any]:
    if _TAG not in mapping and all(type(key) is str for key in mapping):
        return {key: _pack(value) for key, value in mapping.items()}
    return {_TAG: "pairs", "of": [[_pack(key), _pack(value)] for key, value in mapping.items()]}


def _unpack(fields: dict[str, Any]) -> object:
    name = fields.pop(_TAG, None)
    if name is None:
        return fields
    return _CONTAINERS[name](fields["of"]) if name in _CONTAINERS else SDK_TYPES[name](**fields)


_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_from_json = json.JSONDecoder(object_hook=_unpack).decode
