"""Training a model on the scores of teachers."""
