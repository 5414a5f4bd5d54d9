"""From a model's name to its files, and from those to a torch model."""
