"""What runs in a plugin's own process, and the messages that it shares with the hub. None of it is public API."""
