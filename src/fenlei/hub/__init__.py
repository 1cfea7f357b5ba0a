"""Fetching and loading pretrained encoders."""
