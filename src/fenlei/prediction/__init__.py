"""Answers for whole files, on one machine or on Ray."""
