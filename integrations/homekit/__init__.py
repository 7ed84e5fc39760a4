"""A HomeKit bridge, which shows the house in Apple Home and to Siri."""

from integrations.homekit.plugin import load_plugin

__all__ = ["load_plugin"]
