"""Labelled rows, unlabelled texts and their splits."""
