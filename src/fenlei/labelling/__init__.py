"""The labelling app: a file of texts, a log of decisions, and a model that learns from them."""
