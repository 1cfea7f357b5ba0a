"""Other people's models, as scorers."""
