"""The owner's say over writing to another hub's devices. It only ever narrows what a mandate allows."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from engine_sdk import Device, HubStatus


@dataclass(frozen=True, slots=True)
class Permit:
    """Checks the three things that a write needs: `mode = "act"`, arming, and a place in the allow list."""

    table: str
    settings: Mapping[str, Any]
    hub: HubStatus
    armed_by: str | None = None
    """The environment variable that must be 1. It is looked at for every write."""

    def lacks(self, device: Device | None = None) -> list[str]:
        """What a write to this device, or to any, still needs."""
        allowed = self.settings.get("allow", ())
        missing = []
        if self.settings.get("mode") != "act":
            missing.append(f'mode = "act" in [{self.table}]')
        if self.armed_by and os.environ.get(self.armed_by) != "1":
            missing.append(f"arming (the appliance's System page, or {self.armed_by}=1)")
        if not (self.hub.goes_by(device.id, allowed) if device else allowed):
            missing.append(
                f"{'its name or area' if device else 'devices or areas'} in the allow list of [{self.table}]"
            )
        return missing
