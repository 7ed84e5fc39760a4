"""Whether a node has restarted while the hub was stopped. Only an `uptime` sensor can tell."""

from pathlib import Path

from engine_sdk import EntityV1
from integrations.wire import files


def counts_uptime(entity: EntityV1) -> bool:
    return entity.entity_type == "sensor" and "uptime" in entity.name.lower() and "duration" in entity.properties


class Uptime:
    """Remembers a node's uptime, to notice a restart.

    The value is saved each time that it has doubled, which is a dozen small writes in a node's first month.
    """

    def __init__(self, file: Path) -> None:
        self._file = file
        saved = files.load(file).get("uptime", "")
        self._saved = int(saved) if saved.isdecimal() else 0

    def went_back_to(self, uptime: float) -> bool:
        went_back = 0 <= uptime < self._saved
        if went_back or uptime > 2 * self._saved + 60:
            self._saved = int(uptime)
            files.save(self._file, {"uptime": str(self._saved)})
        return went_back
