"""Some work in a worktree of its own; then a commit under a new ref if it kept to the contract, and a receipt."""

import asyncio
import contextlib
import os
import signal
import sys
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from hub.changes.contract import ChangeContract, load_contract
from hub.changes.git import Worktree, clean_environment, detached_worktree, git
from hub.changes.paths import covered, parts_of
from hub.errors import Cause, Refusal
from hub.words import duration

VERSION = 1
CANDIDATES = "refs/engine/candidates"
GRACE_SECONDS = 2.0
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_NOT_FILES = {"120000": "a symbolic link", "160000": "a repository of its own"}
_NOBODY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "Engine Hub"), ("EMAIL", "engine@localhost"))
}

Work = Callable[[Path, ChangeContract], Awaitable[None]]


@dataclass
class Receipt:
    version: int = VERSION
    ok: bool = False
    cause: str | None = None
    details: Sequence[str] = ()
    contract_id: str | None = None
    base_commit: str | None = None
    changed_paths: list[str] = field(default_factory=list)
    candidate_commit: str | None = None
    candidate_ref: str | None = None


async def deliver(repository: Path, contract_file: Path, work: Work, seconds: float) -> Receipt:
    """A refusal is in the receipt."""
    receipt = Receipt()
    try:
        with _catching_signals() as signalled:
            contract = load_contract(repository, contract_file)
            receipt.contract_id = contract.id
            receipt.base_commit = base = _head(repository)
            with detached_worktree(repository, base) as worktree:
                await _within(seconds, signalled, work(worktree.top, contract))
                tree, modes = _changes(worktree, base)
            receipt.changed_paths = list(modes)
            _judge(contract, modes)
            receipt.candidate_commit, receipt.candidate_ref = _publish(repository, contract, base, tree)
    except Refusal as refusal:
        receipt.cause = refusal.cause.name
        receipt.details = refusal.details
    receipt.ok = receipt.cause is None
    return receipt


def running(command: Sequence[str], standard_input: IO[bytes] | None = None) -> Work:
    """The command is trusted: it has its caller's rights, and only what it leaves in the worktree is judged."""

    async def run(top: Path, contract: ChangeContract) -> None:
        try:
            process = await asyncio.create_subprocess_exec(
                *command,
                cwd=top,
                env=clean_environment() | {"PWD": str(top)},
                stdin=standard_input or asyncio.subprocess.DEVNULL,
                stdout=sys.stderr,  # standard output is the receipt's
                start_new_session=True,
            )
        except OSError as error:
            raise Refusal(Cause.COMMAND_FAILED, f"{command[0]} cannot be started: {error.strerror}") from None
        try:
            status = await process.wait()
        finally:
            await _end_group(process)
        if status:
            how = f"exited with status {status}" if status > 0 else f"was ended by signal {-status}"
            raise Refusal(Cause.COMMAND_FAILED, f"{command[0]} {how}")

    return run


async def _end_group(process: asyncio.subprocess.Process) -> None:
    """End the whole process group, even after a clean exit, since what it left running could still be writing."""
    for signal_number in signal.SIGTERM, signal.SIGKILL:
        with contextlib.suppress(ProcessLookupError, PermissionError, TimeoutError):
            os.killpg(process.pid, signal_number)
            await asyncio.wait_for(process.wait(), GRACE_SECONDS)


@contextlib.contextmanager
def _catching_signals() -> Iterator[asyncio.Event]:
    loop = asyncio.get_running_loop()
    signalled = asyncio.Event()
    caught = [
        signal_number for signal_number in _SIGNALS if signal.getsignal(signal_number) is not signal.SIG_IGN
    ]  # as under nohup
    for signal_number in caught:
        loop.add_signal_handler(signal_number, signalled.set)
    try:
        yield signalled
    finally:
        for signal_number in caught:
            loop.remove_signal_handler(signal_number)


async def _within(seconds: float, signalled: asyncio.Event, work: Awaitable[None]) -> None:
    working = asyncio.ensure_future(work)
    stopping = asyncio.ensure_future(signalled.wait())
    done, _ = await asyncio.wait((working, stopping), timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
    working.cancel()
    stopping.cancel()
    await asyncio.gather(working, stopping, return_exceptions=True)
    if signalled.is_set():
        raise Refusal(Cause.INTERRUPTED, "it was stopped by a signal")
    if not done:
        raise Refusal(Cause.TIMED_OUT, f"it took more than {duration(seconds)}")
    working.result()


def _head(repository: Path) -> str:
    if head := git(repository, "rev-list", "--max-count=1", "--ignore-missing", "HEAD", "--"):
        return head
    raise Refusal(Cause.NO_REPOSITORY, f"{repository} has no commit yet")


def _changes(worktree: Worktree, base: str) -> tuple[str, dict[str, str]]:
    """The tree as it was left, and the new mode of each path that differs. What git ignores is no part of it."""
    worktree.git("add", "--all")
    tree = worktree.git("write-tree")
    fields = worktree.git("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", base, tree).split("\0")
    return tree, {path: header.split()[1] for header, path in zip(fields[::2], fields[1::2], strict=False)}


def _judge(contract: ChangeContract, modes: dict[str, str]) -> None:
    if not modes:
        raise Refusal(Cause.NO_CHANGE, "no file changed, apart from any that git ignores")
    faults = []
    for path, mode in modes.items():
        try:
            if not covered(contract.writable_paths, parts_of(path)):
                faults.append(f"{path} is outside writable_paths")
            elif mode in _NOT_FILES:
                faults.append(f"{path} is {_NOT_FILES[mode]}")
        except ValueError as error:
            faults.append(str(error))
    if faults:
        raise Refusal(Cause.NOT_PERMITTED, *faults)


def _publish(repository: Path, contract: ChangeContract, base: str, tree: str) -> tuple[str, str]:
    try:
        for role in "AUTHOR", "COMMITTER":
            git(repository, "var", f"GIT_{role}_IDENT")
        identity = {}
    except Refusal:
        identity = _NOBODY
    task = contract.task.replace("\0", " ")
    commit = git(repository, "commit-tree", tree, "-p", base, "-m", contract.id, "-m", task, **identity)
    # Named after its commit, so that no delivery takes the place of one that is still to be reviewed.
    ref = f"{CANDIDATES}/{contract.id}/{commit[:12]}"
    git(repository, "update-ref", ref, commit)
    return commit, ref
