"""JSON Schema checks, each compiled when it is first used."""

from collections.abc import Callable, Mapping
from typing import Any

import fastjsonschema

# These tell a form what to offer. The hub checks a name when it binds it.
_FORMATS = dict.fromkeys(("device", "reading", "area", "duration", "time-of-day"), r"\S")


class Schema:
    def __init__(self, definition: Mapping[str, Any]) -> None:
        self.definition = definition
        self._validate: Callable[[Any], Any] | None = None

    def fault(self, value: object) -> fastjsonschema.JsonSchemaValueException | None:
        if self._validate is None:
            # The library would fetch a remote `$ref`; a manifest is no reason to touch the network.
            self._validate = fastjsonschema.compile(
                dict(self.definition), handlers=_NO_REMOTE, formats=_FORMATS, use_default=False
            )
        try:
            self._validate(dict(value) if isinstance(value, (dict, Mapping)) else value)
        except fastjsonschema.JsonSchemaValueException as error:
            return error
        return None


def _refuse(uri: str) -> None:
    raise fastjsonschema.JsonSchemaDefinitionException(f"a schema may not refer to {uri}")


_NO_REMOTE = dict.fromkeys(("http", "https", "ftp", "file"), _refuse)
