"""Plugins and their settings, things on the network, and controllers."""
