"""`engine-plugin init`: a new project from the files in `scaffolds/`."""

import errno
import keyword
import re
import sys
from importlib.metadata import entry_points
from pathlib import Path
from string import Template

from engine_sdk import ContractError
from engine_sdk.tool.project import ENTRY_POINTS

TEMPLATES = ("world", "specialist", "full")
_SCAFFOLDS = Path(__file__).with_name("scaffolds")
_LAYERS = {"world": ("all", "world"), "specialist": ("all", "specialist"), "full": ("all", "world", "full")}
_HUBS_PACKAGES = ("engine_hub", "engine_sdk", "firmware_bridge", "hub", "integrations", "tests")
_HUBS_TABLES = ("devices", "discovery", "home", "model", "web")
# A line of a scaffold that ends in such a mark is for those templates alone.
_ONLY_FOR = re.compile(r"^(.*?) *<([a-z ]+)>\n", re.MULTILINE)


def write(typed: str, template: str, destination: Path | None) -> Path:
    name = re.sub(r"[ _-]+", "-", typed.strip().lower())
    package = name.replace("-", "_")
    if not re.fullmatch(r"[a-z]([a-z0-9-]{0,38}[a-z0-9])?", name):
        raise ContractError(f"{typed[:80]!r} cannot be a name; use up to 40 of a-z, 0-9 and -, starting with a letter")
    built_in = (point.name for point in entry_points(group=ENTRY_POINTS) if point.module.startswith("integrations."))
    if package in (*_HUBS_PACKAGES, *_HUBS_TABLES, *built_in, *sys.stdlib_module_names, *keyword.kwlist):
        raise ContractError(f"the name {name} is taken, by Python or by the hub")
    folder = destination or Path(name)
    if folder.exists() and any(folder.iterdir()):
        raise OSError(errno.ENOTEMPTY, "this folder is not empty", str(folder))
    for layer in (_SCAFFOLDS / layer for layer in _LAYERS[template]):
        for source in layer.rglob("*.in"):
            text = _ONLY_FOR.sub(lambda line: f"{line[1]}\n" if template in line[2] else "", source.read_text())
            file = folder / str(source.relative_to(layer).with_suffix("")).replace("package", package)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(Template(text).substitute(name=name, package=package))
    return folder
