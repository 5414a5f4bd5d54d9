"""The ways to run an encoder, and the choice among them."""
