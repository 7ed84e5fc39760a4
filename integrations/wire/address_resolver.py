"""Who something on the LAN is, and where to look for it."""

from pathlib import Path

from yarl import URL

from integrations.wire import files
from integrations.wire.certificates import secure_address

MAX_SIGHTINGS = 4


class AddressResolver:
    """Knows the addresses at which one device may be: as configured, as last reached, and as announced.

    What it learns is saved, and counts for as long as the settings give the same address and identity.
    """

    def __init__(self, configured: URL, identity: str | None, file: Path, *, pinned: bool = False) -> None:
        self.configured = configured
        self._file = file
        self._pinned = pinned
        self._settings = f"{configured} {identity or ''}"
        stored = files.load(file)
        stored = stored if stored.get("settings") == self._settings else {}
        self.identity = identity or stored.get("identity") or None
        self.address = URL(stored.get("address") or configured)
        """Where it last answered."""
        self._sightings: list[URL] = []

    def candidates(self) -> list[URL]:
        """An announced address comes last, so that no announcement draws the hub away from one that answers."""
        return list(dict.fromkeys((self.address, self.configured, *self._sightings)))

    def sighted(self, address: URL, identity: str | None) -> bool:
        """Whether the announcement claims to be this thing."""
        if not identity or identity != self.identity:
            return address == self.address and not (identity and self.identity)
        if self._pinned:
            address = secure_address(address)
        if address.scheme == self.configured.scheme:  # what is reached encrypted is never followed to where it is not
            self._sightings = list(dict.fromkeys((address, *self._sightings)))[:MAX_SIGHTINGS]
        return True

    def found(self, address: URL, identity: str | None) -> None:
        identity = self.identity or identity
        if (address, identity) != (self.address, self.identity):
            self.address = address
            self.identity = identity
            files.save(self._file, {"settings": self._settings, "address": str(address), "identity": identity or ""})
