"""From arrays to weights. All but `linear` needs torch."""
