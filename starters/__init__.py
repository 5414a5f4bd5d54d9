"""Adapters of the ready-made models, each beside the recipe that trains it."""
