"""Whatever a test asks of a hub is held against the type that the operation declares, which OpenAPI publishes."""

import functools
import json
import typing

from pydantic import ConfigDict, TypeAdapter

from hub.control.operations import OPERATIONS


def as_declared(operation, result):
    if operation in OPERATIONS:  # else it is a plugin's
        _adapter(operation).validate_json(json.dumps([result], default=str))
    return result


@functools.cache
def _adapter(operation):
    declared = typing.get_type_hints(OPERATIONS[operation].function)["return"]
    return TypeAdapter(list[declared], config=ConfigDict(strict=True, extra="forbid"))
