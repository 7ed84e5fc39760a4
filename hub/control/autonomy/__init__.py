"""Strategies, their proposals, and what the hub learns."""
