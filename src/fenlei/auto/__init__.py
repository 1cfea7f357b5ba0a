"""The search for the best model that a time budget allows."""
