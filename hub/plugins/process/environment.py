"""The Python environment of a plugin that has a process of its own: finding it, and making it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from engine_sdk import ContractError, ProcessSpec
from hub.errors import Cause, Refusal
from hub.plugins.catalog import installed_plugins
from hub.words import fold, suggestion

FOLDER_VARIABLE = "ENGINE_ENVIRONMENTS"
_PYTHON = "bin/python"
_MADE_FROM = "requirements.txt"
_NEWEST_MINOR = 30
_PRINT_VERSION = "import sys; print('%d.%d' % sys.version_info[:2])"


def folders() -> list[Path]:
    """Where environments are looked for. New ones go in the first; the last is beside the hub's own libraries."""
    chosen = os.environ.get(FOLDER_VARIABLE)
    return [*([Path(chosen).absolute()] if chosen else []), Path(sys.prefix, "environments")]


def find_python(name: str, spec: ProcessSpec) -> Path:
    """The interpreter that runs the plugin. One that asks for nothing that the hub lacks shares the hub's."""
    for folder in folders():
        if os.access(python := folder / name / _PYTHON, os.X_OK):
            return python
    if not spec.requirements and sys.version_info >= _numbers(spec.python):
        return Path(sys.executable)
    newer = f", which need Python {spec.python} or later," if sys.version_info < _numbers(spec.python) else ""
    raise ContractError(f"Its libraries{newer} are not installed. Run: engine plugins install {name}")


def is_outdated(python: Path, spec: ProcessSpec, package: Path) -> bool:
    """Whether the plugin now asks for other libraries than those that its environment was made with."""
    made_from = python.parent.parent / _MADE_FROM
    return made_from.exists() and made_from.read_bytes() != _requirements(spec, package)


def install_libraries(name: str, python: str | None) -> Path:
    """Install the libraries of the named plugin, and return the folder of its environment."""
    catalog = installed_plugins()
    plugin = catalog.get(fold(name))
    if plugin is None:
        raise Refusal(Cause.UNKNOWN_NAME, f"no plugin {name[:80]!r} is installed{suggestion(name, catalog)}")
    if not (plugin.manifest and plugin.manifest.process and plugin.folder):
        raise Refusal(
            Cause.INVALID_VALUE, plugin.fault or f"{plugin.name} runs in the hub, and needs nothing installed"
        )
    try:
        return _make(plugin.name, plugin.manifest.process, plugin.folder, python)
    except ContractError as error:
        raise Refusal(Cause.CONFLICT, str(error)) from None


def _make(name: str, spec: ProcessSpec, package: Path, python: str | None) -> Path:
    """Make the environment, and return its folder. The one that is there stays until the new one is complete."""
    base = _base_python(name, spec, python)
    final = folders()[0] / name
    new = final.with_name(f".{name}.new")
    old = final.with_name(f".{name}.old")
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        _run(f"{base} could not make an environment", base, "-m", "venv", "--clear", new)
        (new / _MADE_FROM).write_bytes(_requirements(spec, package))
        if spec.requirements:
            pip = "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--requirement"
            _run("pip could not install the libraries", new / _PYTHON, *pip, package / spec.requirements)
        os.sync()
        shutil.rmtree(old, ignore_errors=True)
        if final.exists():
            final.rename(old)
        new.rename(final)
    except PermissionError:
        raise ContractError(f"{final.parent} cannot be written. Run this as the user who installed the hub.") from None
    except OSError as error:
        raise ContractError(f"{error.filename or final}: {error.strerror}") from None
    finally:
        shutil.rmtree(new, ignore_errors=True)
    shutil.rmtree(old, ignore_errors=True)
    return final


def _requirements(spec: ProcessSpec, package: Path) -> bytes:
    return (package / spec.requirements).read_bytes() if spec.requirements else b""


def _base_python(name: str, spec: ProcessSpec, chosen: str | None) -> str:
    """The chosen one. Else the first that is new enough: the hub's, the last one used, or the oldest on the PATH."""
    least = _numbers(spec.python)
    last_used = os.path.realpath(folders()[0] / name / _PYTHON)
    on_path = [f"python3.{minor}" for minor in range(least[1], _NEWEST_MINOR)]
    for candidate in [chosen] if chosen else [sys.executable, last_used, *on_path, "python3"]:
        if (version := _version(candidate)) and _numbers(version) >= least:
            return candidate
    if chosen:
        found = f"{chosen} is Python {version}" if version else f"{chosen} is no Python that runs"
    else:
        found = f"this machine has {sys.version_info.major}.{sys.version_info.minor}"
    raise ContractError(
        f"{name} needs Python {spec.python} or later, and {found}. Install a newer one beside it, "
        f"and run: engine plugins install {name} --python PATH"
    )


def _version(python: str) -> str | None:
    try:
        done = subprocess.run([python, "-c", _PRINT_VERSION], capture_output=True, text=True, timeout=30, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    version = done.stdout.strip()
    return version if version.replace(".", "", 1).isdecimal() else None


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


def _run(failure: str, *command: str | Path) -> None:
    # With the hub's libraries in sight, pip would leave out those that it finds there.
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        raise ContractError("\n".join([f"{failure}, and nothing was changed:", *done.stdout.strip().splitlines()[-8:]]))
