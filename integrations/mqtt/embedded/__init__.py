"""The broker for a house that has none: MQTT 3.1, 3.1.1 and 5.

Every session is clean and delivery is at QoS 0, so nothing waits for a device that is away.

amqtt's broker would not do. In 0.12 it has no MQTT 5; it never drops a silent client, so a dead device's will is never
sent; and it lets a client evict another before its password is checked.
"""

from integrations.mqtt.embedded.server import EmbeddedBroker

__all__ = ["EmbeddedBroker"]
