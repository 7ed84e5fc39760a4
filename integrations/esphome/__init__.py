"""ESPHome nodes, over their own API."""

from engine_sdk import Plugin


def load_plugin() -> Plugin:
    from integrations.esphome.plugin import EsphomePlugin

    return EsphomePlugin()
