"""Linear models. They need no torch."""
