"""What is wrong with labelled data, found before training."""
