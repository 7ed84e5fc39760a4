"""The numbers of the Matter specification that the hub uses."""

from enum import IntEnum


class Cluster(IntEnum):
    """The ids of the Matter clusters that the hub uses."""

    IDENTIFY = 0x03
    ON_OFF = 0x06
    LEVEL = 0x08
    DESCRIPTOR = 0x1D
    ACTIONS = 0x25
    BASIC_INFORMATION = 0x28
    POWER_SOURCE = 0x2F
    GENERAL_DIAGNOSTICS = 0x33
    BRIDGED_INFORMATION = 0x39
    SWITCH = 0x3B
    BOOLEAN_STATE = 0x45
    MODE_SELECT = 0x50
    AIR_QUALITY = 0x5B
    SMOKE_CO_ALARM = 0x5C
    VALVE = 0x81
    ELECTRICAL_POWER = 0x90
    ELECTRICAL_ENERGY = 0x91
    DOOR_LOCK = 0x101
    WINDOW_COVERING = 0x102
    THERMOSTAT = 0x201
    FAN = 0x202
    COLOR = 0x300
    ILLUMINANCE = 0x400
    TEMPERATURE = 0x402
    PRESSURE = 0x403
    FLOW = 0x404
    HUMIDITY = 0x405
    OCCUPANCY = 0x406
    CARBON_MONOXIDE = 0x40C
    CARBON_DIOXIDE = 0x40D
    NITROGEN_DIOXIDE = 0x413
    OZONE = 0x415
    PM25 = 0x42A
    PM1 = 0x42C
    PM10 = 0x42D
    VOLATILE_COMPOUNDS = 0x42E


Attribute = tuple[int, int]
"""A cluster, and the attribute's number in it."""

FEATURE_MAP = 0xFFFC
DEVICE_TYPES, PARTS, TAGS = ((Cluster.DESCRIPTOR, number) for number in (0, 3, 4))
ON = Cluster.ON_OFF, 0
REACHABLE = Cluster.BRIDGED_INFORMATION, 0x11
REBOOT_COUNT = Cluster.GENERAL_DIAGNOSTICS, 1
ENDPOINT_LISTS = Cluster.ACTIONS, 1

# Attributes of both clusters of information.
VENDOR = 0x01
PRODUCT = 0x03
LABEL = 0x05
FIRMWARE = 0x0A
UNIQUE_ID = 0x12

# Device types.
AGGREGATOR = 0x0E
CONTACT_SENSOR = 0x15
FREEZE_DETECTOR = 0x41
LEAK_DETECTOR = 0x43
RAIN_SENSOR = 0x44
# With dimmers that are plugged in or mounted, and dimmer switches that have a load of their own.
DIMMABLE_LIGHTS = frozenset({0x101, 0x104, 0x105, 0x10B, 0x10C, 0x10D, 0x110})
LIGHTS = DIMMABLE_LIGHTS | {0x100}
RELAYS = frozenset({0x103, 0x10A, 0x10F, 0x303})  # a wall switch with a load, a plug, a mounted relay, a pump
