"""Adapting a model to a user's checked rows."""
