"""An attempt by an editor's own agent, which asks for each tool call in a process of its own.

What those calls share is a file in the worktree's git folder. It goes when the worktree does.
"""

import asyncio
import select
import sys
import tempfile
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from hub.changes.contract import ChangeContract
from hub.changes.delivery import Work, running
from hub.changes.git import git
from hub.changes.toolbox import MAX_TURNS, Toolbox, ToolCall
from hub.errors import Cause, Refusal

WATCH_SECONDS = 0.2


@dataclass
class _Progress:
    toolbox: Toolbox
    calls: int = 0
    ending: tuple[Cause, str] | None = None
    """The refusal that has ended the attempt."""


_SAVED = TypeAdapter(_Progress)


def attempting(agent: Sequence[str]) -> Work:
    """`agent` is a command. It gets the files and the task on its standard input."""

    async def attempt(top: Path, contract: ChangeContract) -> None:
        file = _progress_file(top)
        toolbox = Toolbox(top, contract)
        _save(file, _Progress(toolbox))
        with tempfile.TemporaryFile() as briefing:
            briefing.write(toolbox.briefing().encode())
            briefing.seek(0)
            working = await _while_the_editor_is_there(running(agent, briefing)(top, contract))
        progress = _load(file)
        if progress.ending:
            raise Refusal(*progress.ending)  # it says more than the agent's exit status
        working.result()
        progress.toolbox.finish()

    return attempt


def call(top: Path, wanted: ToolCall | None) -> dict[str, object]:
    """One call of the agent that works in `top`; None for one that fits neither tool. Raises if the attempt is over."""
    file = _progress_file(top)
    progress = _load(file)
    if progress.ending:
        raise Refusal(*progress.ending)
    try:
        return _answer(progress, wanted)
    except Refusal as refusal:
        progress.ending = refusal.cause, str(refusal)
        raise
    finally:
        _save(file, progress)


def _answer(progress: _Progress, wanted: ToolCall | None) -> dict[str, object]:
    toolbox = progress.toolbox
    progress.calls += 1
    if progress.calls > MAX_TURNS:
        raise Refusal(Cause.LOOP, f"the model did not finish in {MAX_TURNS} calls")
    try:
        if wanted is None or wanted.tool == "done":
            raise Refusal(Cause.MODEL_FAILED, "the model's call fits neither of its tools")
        toolbox.admit(wanted)
    except Refusal as refusal:
        toolbox.strike(refusal)
        return {"refused": True, "text": f"Refused: {refusal}"}
    try:
        return {"refused": False, "text": toolbox.perform(wanted)}
    except Refusal as refusal:
        return {"refused": True, "text": f"Refused: {refusal}"}


async def _while_the_editor_is_there(work: Awaitable[None]) -> asyncio.Future[None]:
    """Run the work until it is done or the editor has gone. Return its future, which holds any refusal."""
    working = asyncio.ensure_future(work)
    try:
        while not working.done():
            if _editor_has_gone():
                raise Refusal(Cause.INTERRUPTED, "the editor has gone")
            await asyncio.wait([working], timeout=WATCH_SECONDS)
    finally:
        working.cancel()
        await asyncio.gather(working, return_exceptions=True)
    return working


def _editor_has_gone() -> bool:
    """Whether nobody is left to read the answer. An editor that is killed sends no signal."""
    poll = select.poll()
    poll.register(sys.stdout, select.POLLERR | select.POLLHUP)
    return bool(poll.poll(0))


def _progress_file(top: Path) -> Path:
    return Path(git(top, "rev-parse", "--absolute-git-dir"), "engine-attempt.json")


def _load(file: Path) -> _Progress:
    try:
        return _SAVED.validate_json(file.read_bytes())
    except (OSError, ValueError):
        raise Refusal(Cause.CONFLICT, "no attempt is under way in this worktree") from None


def _save(file: Path, progress: _Progress) -> None:
    try:
        file.write_bytes(_SAVED.dump_json(progress, exclude_defaults=True))
    except OSError as error:
        raise Refusal(Cause.INVALID_FILE, f"{file} cannot be written: {error.strerror}") from None
