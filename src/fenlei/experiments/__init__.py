"""Runs of several models on the same splits, for `compare` and `reproduce`."""
