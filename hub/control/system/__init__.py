"""The hub as a whole: its status, health, place and backups."""
