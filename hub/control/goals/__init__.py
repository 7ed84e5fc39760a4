"""The goals that are being kept, what they ask of people, and the mode."""
