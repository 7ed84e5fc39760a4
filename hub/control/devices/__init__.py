"""Devices and rooms: their readings, their names, and a person's commands."""
