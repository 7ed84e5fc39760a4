"""Reads a request in everyday English: its numbers, the rooms and devices that it names, and the recipes that fit."""
