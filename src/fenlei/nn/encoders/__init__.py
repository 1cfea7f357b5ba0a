"""Encoders turn token states into token states."""
