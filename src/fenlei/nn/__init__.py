"""Networks: embedder, encoders, pooler, head. Needs torch."""
