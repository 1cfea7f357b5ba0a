"""The recipes, as data."""
