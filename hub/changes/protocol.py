"""One JSON request in, one JSON answer out: the contract's checks, the two tools and an attempt, for an editor."""

import asyncio
import codecs
import functools
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, Field, TypeAdapter, ValidationError

from hub.changes import delivery, editor, tools
from hub.changes.contract import doubts, load_contract
from hub.changes.toolbox import ToolCall
from hub.errors import Cause, Refusal
from hub.toml_file import StrictTable
from hub.words import DAY

VERSION = 1
MAX_REQUEST_BYTES = 8 * 2**20


_Text = TypeVar("_Text", Path, str)


def _possible(text: _Text) -> _Text:
    if "\0" in str(text):
        raise ValueError("it cannot hold a null character")
    return text


class _Request(StrictTable):
    version: Literal[1]
    repo: Annotated[Path, AfterValidator(_possible)]


class _ContractRequest(_Request):
    contract: Annotated[Path, AfterValidator(_possible)]


class _CheckRequest(_ContractRequest):
    operation: Literal["check"]


class _ReadRequest(_ContractRequest):
    operation: Literal["read"]
    path: str


class _ReplaceRequest(_ContractRequest):
    operation: Literal["replace"]
    path: str
    revision: str
    old: str
    new: str


class _AttemptRequest(_ContractRequest):
    operation: Literal["attempt"]
    agent: Annotated[list[Annotated[str, AfterValidator(_possible)]], Field(min_length=1)]
    timeout: Annotated[int, Field(ge=1, le=DAY)] = 600


class _CallRequest(_Request):
    operation: Literal["call"]
    call: ToolCall | None


_AnyRequest = _CheckRequest | _ReadRequest | _ReplaceRequest | _AttemptRequest | _CallRequest


def check(repository: Path, contract_file: Path) -> dict[str, Any]:
    contract = load_contract(repository, contract_file)
    paths = {"writable_paths": contract.writable_paths, "readable_paths": contract.readable_paths}
    return {"contract_id": contract.id, "task": contract.task, **paths, "warnings": list(doubts(repository, contract))}


def answer(request: bytes) -> dict[str, Any]:
    """A refusal is in the answer."""
    try:
        return {"version": VERSION, "ok": True, "cause": None, "details": (), **_perform(_parse(request))}
    except Refusal as refusal:
        return {"version": VERSION, "ok": False, "cause": refusal.cause.name, "details": refusal.details}


@functools.cache
def _requests() -> TypeAdapter[_AnyRequest]:
    return TypeAdapter(Annotated[_AnyRequest, Field(discriminator="operation")])


def _parse(request: bytes) -> _AnyRequest:
    if len(request) > MAX_REQUEST_BYTES:
        raise Refusal(Cause.INVALID_VALUE, f"a request has at most {MAX_REQUEST_BYTES // 2**20} MiB")
    try:
        return _requests().validate_json(request.removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        faults = (
            f"{fault['loc'][-1] if fault['loc'] else 'request'}: {fault['msg']}"[:300] for fault in error.errors()
        )
        raise Refusal(Cause.INVALID_VALUE, *faults) from None


def _perform(request: _AnyRequest) -> dict[str, Any]:
    if isinstance(request, _AttemptRequest):
        work = editor.attempting(request.agent)
        return asdict(asyncio.run(delivery.deliver(request.repo, request.contract, work, request.timeout)))
    if isinstance(request, _CallRequest):
        return editor.call(request.repo, request.call)
    if isinstance(request, _CheckRequest):
        return check(request.repo, request.contract)
    contract = load_contract(request.repo, request.contract)
    if isinstance(request, _ReadRequest):
        return asdict(tools.read(request.repo, contract, request.path))
    return {"revision": tools.replace(request.repo, contract, request.path, request.revision, request.old, request.new)}
