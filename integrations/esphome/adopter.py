"""A link to each node, and how one is adopted."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from engine_sdk import Adoption, Announcement, ContractError
from integrations.esphome.link import KEY, EsphomeLink
from integrations.wire.lan import LanPlugin


class EsphomeAdopter(LanPlugin):
    """The plugin without its flow. The flow makes one to adopt the first node, when no plugin runs yet."""

    def __init__(self) -> None:
        super().__init__(Path(__file__).parent, EsphomeLink)

    async def adopt(self, settings: Mapping[str, Any], candidate: Announcement, secret: str | None) -> Adoption:
        """A node loses its key only if the owner adds it again without one."""
        adoption = await super().adopt(settings, candidate, secret)
        if adoption.secret_key:
            return adoption
        if secret:
            raise ContractError(f"The node at {adoption.settings['address']} is not encrypted. Add it without a key.")
        return replace(adoption, settings={**adoption.settings, KEY.key: None})
