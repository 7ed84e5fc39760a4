"""Each kind of ESPHome entity: its properties, what its states say, and how it is commanded."""

# Importing a module registers its kinds.
from integrations.esphome.kinds import climate, light, motors, plain  # noqa: F401
from integrations.esphome.kinds.kind import KINDS, EsphomeKind

__all__ = ["KINDS", "EsphomeKind"]
