"""The pieces of Home, of a room's page and of a device's page."""
