"""From the providers' observations to the world, and on to whoever follows its changes."""
