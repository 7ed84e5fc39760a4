"""A device as the page shows it: its controls, who is in charge, and what is amiss."""
