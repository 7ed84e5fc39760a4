"""Looking back: the journal, history, energy, and why."""
