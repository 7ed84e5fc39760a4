"""Where things are on a machine that runs the hub as a service. systemd/ and image/ name the same paths."""

from pathlib import Path

SYSTEM_DIR = Path("/var/lib/engine-appliance")
"""Root's: what belongs to the machine rather than to the house."""
RUN_DIR = Path("/run/engine-appliance")
INBOX = Path("/var/cache/engine-hub/update.raucb")
"""An update that appears here is installed."""
VERSION_FILE = Path("/etc/engine-appliance")
CLAIM_OPEN = "claim-open"


def is_appliance() -> bool:
    return VERSION_FILE.exists()
