"""From arrays to weights. The linear model needs no torch; networks do."""
