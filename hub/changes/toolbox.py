"""The two tools as a model has them for one attempt, with what it has read, changed and been refused so far."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from hub.changes import tools
from hub.changes.contract import ChangeContract
from hub.changes.git import git
from hub.changes.paths import covered, parts_of
from hub.errors import Cause, Refusal
from hub.toml_file import StrictTable

MAX_TURNS = 40
MAX_STRIKES = 3  # answers in a row that are no call, or that the loop breaker refuses
MAX_LISTED = 200
MAX_SHOWN = 32_000


class ToolCall(StrictTable):
    tool: Literal["read", "replace", "done"]
    path: str = ""
    old: str = ""
    new: str = ""


@dataclass
class Toolbox:
    """Plain data, since an editor's attempt saves it between one call and the next."""

    top: Path
    contract: ChangeContract
    breaker: tools.LoopBreaker = field(default_factory=tools.LoopBreaker)
    revisions: dict[Path, str] = field(default_factory=dict)
    """Of each file as the model last saw it. A small model cannot be trusted to copy a hash."""
    strikes: int = 0
    edited: bool = False
    last_refusal: tuple[Cause, str] | None = None

    def briefing(self) -> str:
        files = list(self._files())
        if not files:
            raise Refusal(Cause.NO_CHANGE, "no committed file is within the contract, and a model cannot make one")
        more = [f"and {len(files) - MAX_LISTED} more"] if len(files) > MAX_LISTED else []
        return "\n".join(["Files:", *files[:MAX_LISTED], *more, "", f"Task: {self.contract.task}"])

    def admit(self, call: ToolCall) -> None:
        self.breaker.admit(call.model_dump())
        self.strikes = 0

    def strike(self, refusal: Refusal) -> None:
        """Count an answer that could not be admitted. Raises its refusal if that ends the attempt."""
        self.strikes += 1
        if self.strikes >= MAX_STRIKES:
            raise refusal

    def perform(self, call: ToolCall) -> str:
        """Carry out a tool call, and return what to tell the model. After a refusal the model may try again."""
        try:
            return self._read(call) if call.tool == "read" else self._replace(call)
        except Refusal as refusal:
            self.last_refusal = refusal.cause, str(refusal)
            raise

    def finish(self) -> None:
        if self.last_refusal and not self.edited:
            raise Refusal(*self.last_refusal)  # it says more than that nothing changed

    def _files(self) -> Iterator[str]:
        for path in git(self.top, "ls-files", "-z").split("\0"):
            with contextlib.suppress(ValueError):
                if covered(self.contract.writable_paths, parts := parts_of(path)):
                    yield path
                elif covered(self.contract.readable_paths, parts):
                    yield f"{path} (read only)"

    def _read(self, call: ToolCall) -> str:
        content = tools.read(self.top, self.contract, call.path)
        if len(content.text) > MAX_SHOWN:
            raise Refusal(Cause.INVALID_VALUE, f"{call.path} has more than the {MAX_SHOWN} characters a model is shown")
        self.revisions[Path(call.path)] = content.revision
        return f"{call.path} holds:\n{content.text}\n\nTask: {self.contract.task}"

    def _replace(self, call: ToolCall) -> str:
        key = Path(call.path)
        seen = self.revisions.get(key, "")
        self.revisions[key] = tools.replace(self.top, self.contract, call.path, seen, call.old, call.new)
        self.edited = True
        return "Replaced."
