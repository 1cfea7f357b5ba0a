"""What the service and the labelling app share: limits, the key, replies and styles."""
