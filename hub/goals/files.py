"""Goal files: the keys, and what can be checked in them without knowing the house."""

import difflib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, StrictBool, StrictInt, model_validator

from engine_sdk import ConditionV1
from hub.errors import Cause, Refusal
from hub.goals.declarations import ParsedDeclaration, declarations_in, split
from hub.goals.house_values import ValueText
from hub.goals.people import PersonText
from hub.goals.remote_text import OWN_KEYS, Button, Keys, check_remote
from hub.goals.scenes import SceneText
from hub.goals.syntax import Condition
from hub.toml_file import MAX_FAULTS, Duration, StrictTable, TomlFile, read_text
from hub.words import duration, fold, parse_duration, slug

MAX_GOALS = 5000
MAX_FILES = 1000
MAX_BYTES_IN_ALL = 4 * 2**20
MAX_TERMS = 100_000  # of all goals together; it is these that take the memory
MAX_NAMES = 2000
MAX_RECIPIENTS = 50
MAX_PARAMETER_BYTES = 200_000
_DURATIONS = ("linger", "over", "yield_for", "expires")
BESIDE_A_TEMPLATE = frozenset(
    {"priority", "yield_for", "alert", "urgent", "repeat", "to", "allow", "expires", "budget"}
)


def _names(typed: object) -> tuple[str, ...]:
    names = [typed] if isinstance(typed, str) else typed
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise ValueError('must be a list of names, as ["hall", "study"]')
    if len(names) > MAX_NAMES:
        raise ValueError(f"takes at most {MAX_NAMES} names")
    return tuple(dict.fromkeys(".".join(slug(part) for part in name.split(".")) for name in names))


def _areas(typed: object) -> tuple[str, ...]:
    """Parse a list of areas. An area has no parts, so a full stop is just a sign in its name."""
    return tuple(dict.fromkeys(slug(name.replace(".d_", ".")) for name in _names(typed)))


def _expiry(typed: object) -> datetime | float:
    if isinstance(typed, str):
        try:
            return parse_duration(typed)
        except ValueError:
            typed = _date_or_moment(typed.strip())
    if isinstance(typed, datetime):
        return typed
    if isinstance(typed, date):
        return datetime.combine(typed, time(23, 59, 59))
    raise ValueError('must be a date, a date and time, or a duration such as "14d"')


def _date_or_moment(text: str) -> date | None:
    try:
        return date.fromisoformat(text) if len(text) <= 10 else datetime.fromisoformat(text)
    except ValueError:
        return None


def _parameters(typed: object) -> dict[str, Any]:
    text = json.dumps(typed, default=str, allow_nan=False)  # TOML's own dates and times become text
    if len(text) > MAX_PARAMETER_BYTES:
        raise ValueError(f"is larger than {MAX_PARAMETER_BYTES // 1000} kB")
    return dict(json.loads(text))


NameList = Annotated[tuple[str, ...], PlainValidator(_names)]
Grant = Literal["high_risk", "sensitive", "camera"]


class GoalBudget(StrictTable):
    actions_per_hour: Annotated[StrictInt, Field(ge=0, le=3600)] | None = None
    brain_calls_per_day: Annotated[StrictInt, Field(ge=0, le=100_000)] | None = None


class EachDevice(StrictTable):
    reading: Annotated[str, Field(min_length=1, max_length=200), AfterValidator(slug)]
    device: Annotated[str, AfterValidator(lambda name: _names(name)[0])] | None = None
    """The one device or part that this goal of the table is for."""


class GoalText(StrictTable):
    """The keys of one goal as its file has them, checked but not yet bound to the house."""

    maintain: Condition | None = None
    achieve: Condition | None = None
    when: Condition | None = None
    start_if: Condition | None = None
    otherwise: Condition | None = None
    fallback: Condition | None = None
    within: Condition | None = None
    until: Condition | None = None
    linger: Duration = 0
    over: Duration = 0
    yield_for: Duration | None = None
    using: NameList | None = None
    for_each: Annotated[tuple[str, ...], PlainValidator(_areas)] | None = None
    each_device: EachDevice | None = None
    """`for_each`, where that is a table."""
    priority: Annotated[StrictInt, Field(ge=-1_000_000, le=1_000_000)] = 0
    latch: StrictBool = False
    alert: Annotated[str, Field(min_length=1, max_length=500)] | None = None
    urgent: StrictBool = False
    repeat: Duration | None = None
    to: NameList | None = None
    allow: Annotated[tuple[Grant, ...], BeforeValidator(_names)] = ()
    expires: Annotated[datetime | float, PlainValidator(_expiry)] | None = None
    budget: GoalBudget | None = None
    learn: StrictBool = False
    template: Annotated[str, Field(max_length=200), AfterValidator(lambda id: id.strip().lower())] | None = None
    parameters: Annotated[dict[str, Any], PlainValidator(_parameters)] | None = Field(None, alias="with")
    remote: NameList | None = None
    controls: NameList | None = None
    keys: Keys | None = None
    button: Button | None = None

    @property
    def restores(self) -> bool:
        return self.otherwise is not None and self.otherwise.text in ("restore", "'restore'")

    @property
    def terms(self) -> int:
        conditions = [value for _, value in self if isinstance(value, ConditionV1)]
        conditions += (choice for choices in (self.keys or {}).values() for choice in choices)
        return len(self.using or self.controls or ()) + sum(1 for condition in conditions for _ in condition.walk())

    @model_validator(mode="after")
    def _has_a_message(self) -> Self:
        for key in ("repeat", "to"):
            if getattr(self, key) is not None and not self.alert:
                raise ValueError(f"{key} needs a message: add alert")
        if self.repeat is not None and self.repeat < 1:
            raise ValueError("repeat is at least a second")
        if self.to is not None and not (0 < len(self.to) <= MAX_RECIPIENTS and all(self.to)):
            raise ValueError(f"to takes 1 to {MAX_RECIPIENTS} names of people and speakers")
        return self

    @model_validator(mode="after")
    def _spells_restore(self) -> Self:
        word = self.otherwise.text if self.otherwise and self.otherwise.op == "name" else ""
        if word and "." not in word and not self.restores:
            raise ValueError(f"otherwise takes a condition or 'restore', and {word!r} is neither")
        return self

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if self.template:
            if extra := sorted(self.model_fields_set - BESIDE_A_TEMPLATE - {"template", "parameters"}):
                raise ValueError(f"a template writes its own conditions; leave out {extra[0]}")
            return self
        if self.model_fields_set & OWN_KEYS:
            check_remote(self.model_fields_set, self.remote, self.controls, self.keys)
            return self
        if self.parameters is not None:
            raise ValueError("with needs a template")
        if self.maintain and self.achieve:
            raise ValueError("give maintain or achieve, not both")
        if not (self.maintain or self.achieve or (self.when and self.alert)):
            raise ValueError("a goal needs maintain or achieve, or else when and alert")
        for key in ("start_if", "otherwise", "linger", "latch"):
            if getattr(self, key) and not self.when:
                raise ValueError(f"{key} needs a guard: add when")
        if self.over and not (self.maintain or self.achieve):
            raise ValueError("over spreads a change, and needs maintain or achieve")
        if self.restores and not (self.maintain or self.achieve):
            raise ValueError("restore puts back what the goal has changed, and needs maintain or achieve")
        for key in ("when", "start_if"):
            if (guard := getattr(self, key)) and any(node.op == "was" for node in guard.walk()):
                raise ValueError(f"was() is a value from when the guard rose, so {key} cannot use it; try changed()")
        if self.for_each == ():
            raise ValueError("for_each names no area")
        return self


DECLARED: Mapping[str, type[StrictTable]] = {
    "house": ValueText,
    "person": PersonText,
    "scene": SceneText,
}
"""The keys of each kind of declaration, by the first word of its table's name."""


@dataclass(frozen=True)
class ParsedGoal:
    """One goal as a file has it. A goal with `for_each` gives one of these for each area."""

    id: str
    table: str
    text: GoalText
    area: str | None
    file: TomlFile
    blamed: str | None = None
    """The key to point at, where the others are not the owner's."""

    @property
    def device(self) -> str | None:
        return self.text.each_device.device if self.text.each_device else None

    @property
    def source(self) -> dict[str, Any]:
        """What the owner wrote, without the differences that mean nothing: spacing, case, order, defaults."""
        given = {key: value for key, value in self.text if value != GoalText.model_fields[key].default}
        given.pop("for_each", None)
        if "each_device" in given:
            given["for_each"] = given.pop("each_device")
        given = {"with" if key == "parameters" else key: value for key, value in given.items()}
        return {key: _plain(value) for key, value in given.items()} | ({"for_each": [self.area]} if self.area else {})

    def fault(self, key: str | None, cause: str) -> str:
        key = self.blamed or key
        return self.file.fault([self.table, key] if key else [self.table], cause)


def _plain(value: object) -> object:
    if isinstance(value, ConditionV1):
        return value.text
    if isinstance(value, dict):
        return {
            key: [condition.text for condition in setting] if isinstance(setting, tuple) else setting
            for key, setting in value.items()
        }
    if isinstance(value, GoalBudget | EachDevice):
        return value.model_dump(exclude_none=True)
    return value.isoformat() if isinstance(value, datetime) else list(value) if isinstance(value, tuple) else value


def as_written(source: Mapping[str, Any]) -> dict[str, Any]:
    """Return a stored goal's keys as an owner would write them, with durations in words instead of seconds."""
    keys = sorted(source.items(), key=lambda item: item[0] != "when")
    return {key: _spelled(value) if key in _DURATIONS else value for key, value in keys}


def _spelled(seconds: Any) -> Any:
    if not isinstance(seconds, int | float):
        return seconds
    return duration(seconds) if parse_duration(duration(seconds)) == seconds else f"{seconds:.10g}s"


def goal_paths(hub_dir: Path) -> list[Path]:
    return sorted(path for path in (hub_dir / "goals").glob("[!.]*") if path.suffix.lower() == ".toml")


def goal_files(hub_dir: Path) -> list[TomlFile]:
    return _within_limits(TomlFile(str(path), read_text(path)) for path in goal_paths(hub_dir))


def _within_limits(files: Iterable[TomlFile]) -> list[TomlFile]:
    """Return the files, or refuse as soon as there are too many or they are too large together."""
    taken = []
    size = 0
    for file in files:
        taken.append(file)
        size += len(file.text)
        if len(taken) > MAX_FILES:
            raise Refusal(Cause.INVALID_FILE, f"{file.name}: there are more than {MAX_FILES} goal files")
        if size > MAX_BYTES_IN_ALL:
            most = f"{MAX_BYTES_IN_ALL // 2**20} MiB"
            raise Refusal(Cause.INVALID_FILE, f"{file.name}: the goal files are larger than {most} together")
    return taken


def read_goals(files: Sequence[TomlFile]) -> list[ParsedGoal]:
    return read_files(files)[0]


def read_files(files: Sequence[TomlFile]) -> tuple[list[ParsedGoal], list[ParsedDeclaration]]:
    """Every goal and declaration in the files, or a refusal that lists every fault."""
    parsed_goals: dict[str, ParsedGoal] = {}
    declared: dict[str, ParsedDeclaration] = {}
    faults: list[str] = []
    terms = 0
    for file in _within_limits(files):
        for parsed in _drafts_in(file, faults):
            if isinstance(parsed, ParsedDeclaration):
                if (first := declared.setdefault(parsed.declaration.id, parsed)) is not parsed:
                    faults.append(parsed.fault(None, f"this is already declared, in {first.file.name}"))
                continue
            if (terms := terms + parsed.text.terms) > MAX_TERMS:
                cause = f"the goals have more than {MAX_TERMS} names, values and operators together"
                raise Refusal(Cause.INVALID_FILE, parsed.fault(None, cause))
            if earlier := parsed_goals.get(parsed.id):
                faults.append(parsed.fault(None, f"there is already a goal {parsed.id}, in {earlier.file.name}"))
            elif len(parsed_goals) >= MAX_GOALS:
                raise Refusal(Cause.INVALID_FILE, parsed.fault(None, f"a hub keeps at most {MAX_GOALS} goals"))
            parsed_goals.setdefault(parsed.id, parsed)
    if faults:
        raise Refusal(Cause.INVALID_FILE, *faults)
    return list(parsed_goals.values()), list(declared.values())


def parse_goal(id: str, keys: Mapping[str, Any], origin: str) -> ParsedGoal:
    """One goal, from its keys and not from a file. With `for_each`, it is for the first area."""
    file = TomlFile(origin, "")
    text = _read_goal(file, id, dict(keys))
    return ParsedGoal(id, id, text, text.for_each[0] if text.for_each else None, file)


def _drafts_in(file: TomlFile, faults: list[str]) -> Iterator[ParsedGoal | ParsedDeclaration]:
    try:
        tables = file.parse()
    except Refusal as refusal:
        faults += refusal.details
        return
    for name, table in tables.items():
        if len(faults) >= MAX_FAULTS:
            return
        if (kind := fold(name)) in DECLARED and isinstance(table, dict):
            table, declared = split(table)
            yield from declarations_in(file, kind, DECLARED[kind], declared, faults)
            if table is None:
                continue
        try:
            text = _read_goal(file, name, table)
        except Refusal as refusal:
            faults += refusal.details
            continue
        for area in text.for_each or (None,):
            yield ParsedGoal(fold(f"{name} {area or ''}"), name, text, area, file)


def _meant_as_declarations(name: str, keys: Mapping[str, Any]) -> str | None:
    """The kind that a table such as `[scenes.evening]` or `[people.parent]` was meant to be of."""
    if not keys or not all(isinstance(value, dict) for value in keys.values()):
        return None
    near = difflib.get_close_matches(fold(name).replace("people", "person"), DECLARED, n=1, cutoff=0.75)
    return near[0] if near else None


def _read_goal(file: TomlFile, name: str, table: object) -> GoalText:
    if not isinstance(table, dict) or not fold(name):
        raise Refusal(Cause.INVALID_FILE, file.fault([name], "each goal starts with its name, as [hall]"))
    keys = file.folded(table, [name])
    if kind := _meant_as_declarations(name, keys):
        inner = next(iter(table))
        raise Refusal(Cause.INVALID_FILE, file.fault([name, inner], f"write it as [{kind}.{inner}]"))
    if "with" in keys:
        keys["with"] = file.folded(keys["with"], [name, "with"])
    if isinstance(keys.get("for_each"), dict):
        if keys.keys() & {"template", "remote"}:
            cause = "for_each cannot be used with a template or a remote"
            raise Refusal(Cause.INVALID_FILE, file.fault([name, "for_each"], cause))
        keys["each_device"] = file.validate(EachDevice, keys.pop("for_each"), [name, "for_each"])
    if "budget" in keys:
        keys["budget"] = file.validate(GoalBudget, keys["budget"], [name, "budget"])
    return file.validate(GoalText, keys, [name])
