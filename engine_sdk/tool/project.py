"""Finding a plugin in its source folder, whether or not it is installed."""

import pkgutil
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engine_sdk import ContractError, PluginManifestV3, load_static_manifest
from engine_sdk.manifest import MANIFEST_NAME

ENTRY_POINTS = "engine.plugins"


@dataclass(frozen=True)
class Project:
    """A plugin's source folder: its manifest, and how to import it."""

    manifest_file: Path
    manifest: PluginManifestV3
    name: str
    """Of its entry point, and so of its table in `engine.toml`."""
    factory: str
    """As `package:function`."""
    import_root: Path

    def load(self) -> Any:
        if str(self.import_root) not in sys.path[:1]:
            sys.path.insert(0, str(self.import_root))
        return pkgutil.resolve_name(self.factory)()


def find_project(path: Path) -> Project:
    """Load the plugin project at `path`. Raises `ContractError` with every fault of its manifest and entry point."""
    file = _manifest_file(path)
    faults = []
    try:
        manifest = load_static_manifest(file)
    except ContractError as error:
        faults.append(str(error))
    try:
        entry = _entry_point(file.resolve().parent)
    except ContractError as error:
        faults.append(str(error))
    if faults:
        raise ContractError("\n".join(faults))
    return Project(file, manifest, *entry)


def read_toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise ContractError(f"{file}: {getattr(error, 'strerror', error)}") from None


def _manifest_file(path: Path) -> Path:
    if path.is_file():
        return path
    for pattern in (MANIFEST_NAME, f"*/{MANIFEST_NAME}", f"src/*/{MANIFEST_NAME}"):
        if len(found := sorted(path.glob(pattern))) > 1:
            raise ContractError(f"{path} holds several plugins; name one, such as {found[0].parent}")
        if found:
            return found[0]
    raise ContractError(f"{path}: there is no {MANIFEST_NAME} here, nor in a package below")


def _entry_point(package: Path) -> tuple[str, str, Path]:
    """The one whose module lies beside the manifest, which is where the hub looks for it."""
    pyproject = next(
        (file for folder in (package, *package.parents) if (file := folder / "pyproject.toml").exists()), None
    )
    if pyproject is None:
        raise ContractError(f"{package}: no pyproject.toml in or above it declares its entry point")
    points: Any = read_toml(pyproject)
    for key in ("project", "entry-points", ENTRY_POINTS):
        points = points.get(key) if isinstance(points.get(key), dict) else {}
    for name, factory in points.items():
        module = Path(*str(factory).partition(":")[0].strip().split("."))
        for root in (pyproject.parent, pyproject.parent / "src"):
            source = root / module / "__init__.py" if (root / module).is_dir() else root / f"{module}.py"
            if source.is_file() and source.parent == package:
                return name, factory.replace(" ", ""), root
    table = f'[project.entry-points."{ENTRY_POINTS}"]'
    raise ContractError(f"{pyproject}: {table} names no module in {package}, where the manifest is")
