"""The operations on house values, scenes, people and remotes."""
