"""Matter devices, through a Matter Server."""

from engine_sdk import Plugin


def load_plugin() -> Plugin:
    from integrations.matter.plugin import MatterPlugin

    return MatterPlugin()
