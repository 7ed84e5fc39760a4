"""Zigbee devices through a stick, on zha and zigpy, in a process of its own.

The hub's own process imports only `setup` and `sticks`, which need none of those libraries.
"""

from pathlib import Path

from engine_sdk import Plugin, load_static_manifest


def load_plugin() -> Plugin:
    from integrations.zigbee.plugin import ZigbeePlugin

    return ZigbeePlugin(load_static_manifest(Path(__file__).parent))
