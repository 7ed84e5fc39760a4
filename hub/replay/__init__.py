"""Plays goals against recorded history, with the steps of the Heart and none of its commands."""
