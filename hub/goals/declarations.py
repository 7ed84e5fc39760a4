"""What goal files declare beside their goals: tables such as `[scene.evening]` and `[house.mode]`."""

import contextlib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from hub.errors import Cause, Refusal
from hub.goals.shapes import CheckedCondition
from hub.toml_file import StrictTable, TomlFile
from hub.words import fold, slug

MAX_OF_A_KIND = 500
MAX_NAME_LENGTH = 80
MAX_SOURCE_BYTES = 20_000
_TABLES_OF_A_GOAL = ("with", "budget", "for_each", "keys")
_NAME = re.compile(r"(?<![\w.])(\w++)\.(\w++)")


@dataclass(frozen=True, slots=True)
class Declaration:
    """One declared thing, as it is stored."""

    kind: str
    name: str
    source: dict[str, Any]
    """Its keys as the owner wrote them."""
    file: str
    bound: CheckedCondition | None = None
    """Its condition, if it has one, tied to the house as that was at its activation."""
    movable: tuple[str, ...] = ()
    """The entities that a person moves by setting it."""

    @property
    def id(self) -> str:
        return f"{self.kind}.{self.name}"


@dataclass(frozen=True)
class ParsedDeclaration:
    """One declared thing, as a file has it."""

    declaration: Declaration
    file: TomlFile

    def fault(self, key: str | None, cause: str) -> str:
        return self.file.fault([self.declaration.kind, self.declaration.name, *([key] if key else [])], cause)

    @contextlib.contextmanager
    def blaming(self, key: str | None) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            raise Refusal(refusal.cause, *(self.fault(key, detail) for detail in refusal.details)) from None


def split(table: Mapping[str, Any]) -> tuple[dict[str, Any] | None, dict[str, Any]]:
    """Split a table such as `[scene]` into the keys of a goal of that name, if there is one, and the declarations."""
    if all(isinstance(value, dict) for value in table.values()):
        return None, dict(table)
    declared = {key: value for key, value in table.items() if isinstance(value, dict)}
    declared = {key: value for key, value in declared.items() if fold(key) not in _TABLES_OF_A_GOAL}
    return {key: value for key, value in table.items() if key not in declared}, declared


def declarations_in(
    file: TomlFile, kind: str, model: type[StrictTable], tables: Mapping[str, Any], faults: list[str]
) -> Iterator[ParsedDeclaration]:
    for name, table in tables.items():
        try:
            yield _read(file, kind, name, model, table)
        except Refusal as refusal:
            faults += refusal.details


def _read(file: TomlFile, kind: str, name: str, model: type[StrictTable], table: object) -> ParsedDeclaration:
    if not 0 < len(slug(name)) <= MAX_NAME_LENGTH:
        cause = f"a name has 1 to {MAX_NAME_LENGTH} letters and digits"
        raise Refusal(Cause.INVALID_FILE, file.fault([kind, name[:MAX_NAME_LENGTH]], cause))
    text = json.dumps(file.folded(table, [kind, name]), default=str)  # TOML's own dates and times become text
    if len(text) > MAX_SOURCE_BYTES:
        raise Refusal(Cause.INVALID_FILE, file.fault([kind, name], f"is larger than {MAX_SOURCE_BYTES // 1000} kB"))
    file.validate(model, source := json.loads(text), [kind, name])
    return ParsedDeclaration(Declaration(kind, slug(name), source, file.name), file)


def mentioned(source: Mapping[str, Any]) -> set[str]:
    """The first two parts of each name in a goal's or declaration's keys: `scene.evening`, `person.parent`."""
    text = json.dumps(source, ensure_ascii=False).replace("\\n", " ").replace("\\t", " ")
    return {f"{slug(head)}.{slug(name)}" for head, name in _NAME.findall(text)}
