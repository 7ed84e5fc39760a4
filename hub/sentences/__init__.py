"""Conditions and statuses in everyday words, worked out when they are shown."""
