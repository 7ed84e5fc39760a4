"""Plugins that run in a process of their own. A hub that has none imports none of this."""
