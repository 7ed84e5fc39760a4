"""The owner's TOML files: reading them as people save them, and pointing at a line in them."""

import functools
import itertools
import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from hub.errors import Cause, Refusal
from hub.words import fold, parse_duration, suggestion

MAX_BYTES = 2 * 2**20
# `tomllib` takes a kilobyte for each table, and its time and memory grow with the square of a dotted key's length.
MAX_KEYS = 100_000
MAX_KEY_DEPTH = 16
MAX_DEPTH = 32
MAX_FAULTS = 100  # then the search for more ends

_PART = re.compile(r"""[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'""")
_KEY = re.compile(
    rf"(?:^|[\[{{,])[ \t]*+((?:{_PART.pattern})(?:[ \t]*+\.[ \t]*+(?:{_PART.pattern}))*+)[ \t]*+([=\]])?", re.MULTILINE
)

# By what the line has that TOML could not read. The first that fits is given.
_HINTS = (
    ("[\u2018\u2019\u201c\u201d\u201e]", 'use straight quotes ("), not curly ones'),
    ("\u00a0", "this line has a no-break space"),
    (r"^\s*```", "leave out the lines with ```"),
    (r"=\s*-?\d+,\d", "write a decimal with a point"),
    (r"=\s*(True|False|TRUE|FALSE|[Yy]es|[Nn]o)\s*(#|$)", "write true or false"),
    (r'"[A-Z]:\\', "write a path as the hub's machine has it, with /"),
)

Duration = Annotated[float, BeforeValidator(parse_duration)]


class StrictTable(BaseModel):
    """A table of an owner's file. A key that it does not know is a mistake."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


_Table = TypeVar("_Table", bound=StrictTable)


def read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.read(MAX_BYTES + 1)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Refusal(Cause.INVALID_FILE, f"{path}:{line}: this is not UTF-8 text; save the file as UTF-8") from None
    except OSError as error:
        raise Refusal(Cause.INVALID_FILE, f"{path}: {error.strerror}") from None


@dataclass
class TomlFile:
    """One of the owner's TOML files, which can point at the line of a mistake."""

    name: str
    text: str

    def parse(self) -> dict[str, Any]:
        if len(self.text) > MAX_BYTES:
            raise Refusal(Cause.INVALID_FILE, f"{self.name}: larger than {MAX_BYTES // 2**20} MiB")
        self._count_keys()
        try:
            if _fits(tables := tomllib.loads(self.text), MAX_DEPTH):
                return tables
        except RecursionError:
            pass
        except ValueError as error:
            raise Refusal(Cause.INVALID_FILE, self._syntax_fault(str(error))) from None
        raise Refusal(Cause.INVALID_FILE, f"{self.name}: nested too deeply, past {MAX_DEPTH} levels")

    def fault(self, keys: Sequence[str], cause: str) -> str:
        line = f":{self._line(keys)}" if self.text else ""
        return f"{self.name}{line}: {'.'.join(keys)}: {cause}"

    def folded(self, table: Any, keys: Sequence[str]) -> dict[str, Any]:
        """The table with its keys in one spelling, so that `Yield-For` is `yield_for`."""
        if not isinstance(table, dict):
            raise Refusal(Cause.INVALID_FILE, self.fault(keys, f"this must be a table, as [{'.'.join(keys)}]"))
        result: dict[str, Any] = {}
        for key, value in table.items():
            if fold(key) in result:
                raise Refusal(Cause.INVALID_FILE, self.fault([*keys, key], "given twice, in two spellings"))
            result[fold(key)] = value
        return result

    def validate(self, model: type[_Table], table: Any, keys: Sequence[str]) -> _Table:
        try:
            # No table has this many keys, so one that is cut short is still refused.
            return model.model_validate(dict(itertools.islice(self.folded(table, keys).items(), MAX_FAULTS)))
        except ValidationError as error:
            raise Refusal(Cause.INVALID_FILE, *self._model_faults(model, error, keys)) from None

    def unknown_key(self, keys: Sequence[str], valid: Iterable[str]) -> str:
        return self.fault(keys, f"unknown key{suggestion(keys[-1], valid)}")

    def _count_keys(self) -> None:
        count = 0
        for key in _KEY.finditer(self.text):
            depth = len(_PART.findall(key[1]))
            count += depth if key[2] else 0
            if depth > MAX_KEY_DEPTH:
                line = self.text.count("\n", 0, key.start()) + 1
                raise Refusal(Cause.INVALID_FILE, f"{self.name}:{line}: a key has at most {MAX_KEY_DEPTH} parts")
            if count > MAX_KEYS:
                raise Refusal(Cause.INVALID_FILE, f"{self.name}: more than {MAX_KEYS} tables and keys")

    def _model_faults(self, model: type[StrictTable], error: ValidationError, keys: Sequence[str]) -> Iterator[str]:
        for fault in error.errors():
            path = [*keys, *(str(part) for part in fault["loc"][:1])]
            if fault["type"] == "extra_forbidden":
                yield self.unknown_key(path, (field.alias or name for name, field in model.model_fields.items()))
            elif fault["type"] == "tuple_type":
                yield self.fault(path, "must be a list, in square brackets")
            elif fault["type"] in ("int_type", "bool_type") and isinstance(fault["input"], str):
                yield self.fault(path, f"{fault['msg'].replace('Input should', 'must')}, with no quotes")
            else:
                yield self.fault(path, fault["msg"].removeprefix("Value error, ").replace("Input should", "must"))

    def _syntax_fault(self, message: str) -> str:
        lines = self.text.split("\n")
        match = re.search(r" \(at (?:line (\d+), column \d+|end of document)\)$", message)
        number = int(match[1]) if match and match[1] else len(lines)
        cause = message[: match.start()] if match else message
        if hint := next((hint for pattern, hint in _HINTS if re.search(pattern, lines[number - 1])), None):
            cause += f"; {hint}"
        elif cause == "Invalid value" or cause.startswith("Expected newline"):
            cause += "; text, conditions and durations go in quotes"
        return f"{self.name}:{number}: {cause}"

    def _line(self, keys: Sequence[str]) -> int:
        """The line that comes closest to the key."""
        wanted = tuple(fold(key) for key in keys)
        return next(filter(None, (self._first_lines.get(wanted[:end]) for end in range(len(wanted), 0, -1))), 1)

    @functools.cached_property
    def _first_lines(self) -> dict[tuple[str, ...], int]:
        """Where each table and key is first named. `tomllib` keeps no positions."""
        found: dict[tuple[str, ...], int] = {}
        table: tuple[str, ...] = ()
        for number, line in enumerate(self.text.split("\n"), 1):
            if match := re.match(r"\s*+\[++([^\]]+)\]", line):
                path = table = _path(match[1])
            elif match := re.match(r"([^=#]++)=", line):
                path = table + _path(match[1])
            else:
                continue
            for depth in range(len(path)):
                found.setdefault(path[: depth + 1], number)
        return found


def _fits(value: object, depth: int) -> bool:
    members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return all(depth > 0 and _fits(member, depth - 1) for member in members)


def _path(dotted: str) -> tuple[str, ...]:
    return tuple(fold(part) for part in dotted.split(".", MAX_KEY_DEPTH))
