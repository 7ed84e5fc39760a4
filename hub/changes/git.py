"""Running git, and a detached worktree that is gone afterwards."""

import contextlib
import fcntl
import functools
import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from hub.errors import Cause, Refusal

GIT_SECONDS = 300
_PREFIX = "engine-change-"
# The repository's hooks and monitor are for its owner's checkout, and a split index would write beside theirs.
_QUIET = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false", "-c", "core.splitIndex=false")


def _run(folder: Path, arguments: tuple[str, ...], environment: Mapping[str, str]) -> str:
    try:
        done = subprocess.run(
            ["git", *_QUIET, *arguments],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=GIT_SECONDS,
            start_new_session=True,  # Ctrl-C must not stop it halfway
        )
    except OSError as error:
        raise Refusal(Cause.NO_REPOSITORY, f"git cannot be run in {folder}: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise Refusal(Cause.TIMED_OUT, f"git {arguments[0]} took more than {GIT_SECONDS} s") from None
    if done.returncode:
        said = " ".join(done.stderr.decode(errors="replace").split())[:300]
        raise Refusal(Cause.NO_REPOSITORY, f"git {arguments[0]} failed in {folder}: {said}")
    return os.fsdecode(done.stdout).removesuffix("\n")


@functools.cache
def _repository_variables() -> list[str]:
    return _run(Path("/"), ("rev-parse", "--local-env-vars"), os.environ).split()


def clean_environment() -> dict[str, str]:
    """Return the environment without the variables that point git at the caller's checkout, as in a hook."""
    return {name: value for name, value in os.environ.items() if name not in _repository_variables()}


def git(folder: Path, *arguments: str, **variables: str) -> str:
    return _run(folder, arguments, clean_environment() | variables)


@dataclass(frozen=True)
class Worktree:
    top: Path
    git_dir: str
    """As it was made: whatever ran there may have rewritten its `.git` file since."""

    def git(self, *arguments: str) -> str:
        return git(self.top, *arguments, GIT_DIR=self.git_dir, GIT_WORK_TREE=str(self.top))


@contextlib.contextmanager
def detached_worktree(repository: Path, commit: str) -> Iterator[Worktree]:
    _sweep(repository)
    if Path(tempfile.gettempdir()).resolve().is_relative_to(repository.resolve()):
        raise Refusal(Cause.CONFLICT, f"the temporary folder is inside {repository}; set TMPDIR to one outside it")
    with contextlib.ExitStack() as stack:
        temporary = tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True)
        top = Path(temporary.name).resolve() / "tree"
        stack.enter_context(_locked(top.parent))
        # The files go first: git cannot remove a read-only folder, nor a worktree whose `.git` file is damaged.
        stack.callback(_remove, repository, top)
        stack.callback(temporary.cleanup)
        git(repository, "worktree", "add", "--quiet", "--detach", str(top), commit)
        yield Worktree(top, git(top, "rev-parse", "--absolute-git-dir"))


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


def _remove(repository: Path, top: Path) -> None:
    # Not `git worktree prune`, which would also drop the owner's worktrees on a disk that is unplugged.
    with contextlib.suppress(Refusal):
        git(repository, "worktree", "remove", "--force", "--force", str(top))


def _sweep(repository: Path) -> None:
    """Remove what was left by a delivery that was killed outright. A live one holds the lock on its folder."""
    for line in git(repository, "worktree", "list", "--porcelain").split("\n"):
        top = Path(line.removeprefix("worktree "))
        if line.startswith("worktree ") and top.name == "tree" and top.parent.name.startswith(_PREFIX):
            with contextlib.suppress(OSError), _locked(top.parent) if top.parent.exists() else contextlib.nullcontext():
                _remove(repository, top)
                top.parent.rmdir()
