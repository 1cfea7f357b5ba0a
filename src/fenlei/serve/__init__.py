"""The HTTP service. It needs the `serve` extra, and no torch."""
