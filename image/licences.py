"""Lists the Python packages in an image, and fails if any package there has no licence: licences.py ROOT"""

import re
import sys
from importlib.metadata import Distribution
from pathlib import Path

LICENCE_FILE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
SITES = "opt/**/site-packages"


def licence_of(package: Distribution) -> str:
    """Its name. The field License is the last choice, as it may hold a whole text."""
    fields = package.metadata
    classes = [each.rpartition(" :: ")[2] for each in fields.get_all("Classifier", []) if each.startswith("License ::")]
    return fields.get("License-Expression") or ", ".join(classes) or fields.get("License", "").partition("\n")[0][:80]


def licence_files(package: Distribution) -> list[Path]:
    return [Path(str(each.locate())) for each in package.files or () if LICENCE_FILE.search(each.name)]


def python_packages(root: Path) -> list[str]:
    """A line for each: name, version, licence, and whether its source must be published with the image."""
    lines = set()
    for site in root.glob(SITES):
        for package in Distribution.discover(path=[str(site)]):
            licence, files = licence_of(package), licence_files(package)
            if not (licence or files):
                sys.exit(f"{package.name} has no licence")
            text = " ".join([licence, *(each.read_text(errors="replace")[:200] for each in files)])
            # A wheel without its licence's text has that text in its source.
            owed = not files or re.search(r"GPL|MPL-|(?i:general public|mozilla public)", text)
            source = "source" if owed else ""
            lines.add(f"python:{package.name}\t{package.version}\t{licence or 'see its licence file'}\t{source}")
    return sorted(lines)


def debian_without_copyright(root: Path) -> list[str]:
    status = (root / "var/lib/dpkg/status").read_text()
    names = re.findall(r"^Package: (.+)$", status, re.MULTILINE)
    return [name for name in names if not (root / "usr/share/doc" / name / "copyright").exists()]


if __name__ == "__main__":
    image_root = Path(sys.argv[1])
    if missing := debian_without_copyright(image_root):
        sys.exit(f"These have no copyright file: {', '.join(missing)}")
    print(*python_packages(image_root), sep="\n")
