"""The script that starts a plugin's process: `python -I launch.py NAME SOCKET PACKAGE=FOLDER...`

The SDK and the plugin are imported from where the hub has them, so that they always match it. Nothing else of the
hub's environment can be imported.
"""

import sys
from collections.abc import Mapping
from importlib.machinery import ModuleSpec, PathFinder


class PackageFinder:
    """Finds the given top-level packages, each in its folder."""

    def __init__(self, folders: Mapping[str, str]) -> None:
        self._folders = folders

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [self._folders[name]]) if name in self._folders else None


if __name__ == "__main__":
    plugin_name, descriptor, *packages = sys.argv[1:]
    sys.meta_path.insert(0, PackageFinder(dict(pair.split("=", 1) for pair in packages)))
    from engine_sdk.process.server import main

    main(plugin_name, int(descriptor))
