"""What a person typed, checked against the fields of a form."""

from collections.abc import Mapping, Sequence

from engine_sdk.flows import Field, FieldKind
from hub.errors import Cause, Refusal
from hub.sentences.language import say
from hub.words import MAX_NAME, slug

MAX_FILE_BYTES = 512 * 2**10
Answer = str | int | bool | None


def checked(fields: Sequence[Field], typed: Mapping[str, Answer]) -> dict[str, Answer]:
    """A value for each field and for nothing else. A field that is left out has its default."""
    values = {}
    faults = []
    for field in fields:
        try:
            values[field.name] = _value(field, typed.get(field.name, field.default))
        except ValueError as fault:
            faults.append(f"{field.label}: {fault}")
    if faults:
        raise Refusal(Cause.INVALID_VALUE, *faults)
    return values


def _value(field: Field, typed: Answer) -> Answer:
    """Check what was typed into a field, and return its value. No fault quotes it, since it may be a secret."""
    text = "" if typed is None else str(typed)
    if field.kind == FieldKind.CHECKBOX:
        ticked = text.strip().lower() in ("true", "on", "yes", "1")
        if field.required and not ticked:
            raise ValueError(say("tick this to go on"))
        return ticked
    if not text.strip():
        if field.required:
            raise ValueError(say("choose a file") if field.kind == FieldKind.FILE else say("this cannot be empty"))
        return None if field.kind == FieldKind.INTEGER else ""
    if field.kind == FieldKind.FILE:
        if len(text.encode(errors="replace")) > MAX_FILE_BYTES:
            raise ValueError(say("the file is larger than {size} KiB", size=MAX_FILE_BYTES // 2**10))
        return text
    if field.kind == FieldKind.CHOICE:
        if text not in (option.value for option in field.options):
            raise ValueError(say("that is not among the choices, or no longer"))
        return text
    if field.kind == FieldKind.INTEGER:
        return _whole_number(field, text.strip())
    return _line(field, text if field.kind == FieldKind.SECRET else text.strip())


def _whole_number(field: Field, text: str) -> int:
    if not (len(text) < 20 and text.removeprefix("-").isdecimal() and field.minimum <= int(text) <= field.maximum):
        raise ValueError(say("type a number from {least} to {most}", least=field.minimum, most=field.maximum))
    return int(text)


def _line(field: Field, text: str) -> str:
    longest = min(field.max_length, MAX_NAME) if field.kind == FieldKind.ROOM else field.max_length
    if len(text) > longest:
        raise ValueError(say("type at most {count} characters", count=longest))
    if any(character < " " or "\ud800" <= character <= "\udfff" for character in text):
        raise ValueError(say("type it on one line, in ordinary characters"))
    if field.kind == FieldKind.ROOM and not slug(text):
        raise ValueError(say("a room's name needs a letter or a digit"))
    return text
