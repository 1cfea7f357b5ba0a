"""Prediction with a saved model, without torch."""
