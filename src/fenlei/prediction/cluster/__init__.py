"""Prediction with Ray Data."""
