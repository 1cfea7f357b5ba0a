"""From texts to arrays, in NumPy, for training and prediction alike."""
