"""Plugins' set-up flows and operations. Only `operations`, `declared` and `state` are imported before the first use."""
