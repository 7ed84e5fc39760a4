"""Sharing the house with a plugin, within the owner's grant."""
