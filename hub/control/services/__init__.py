"""The parts of a running hub that keep its declarations, values, people and scenes, and do its chores."""
