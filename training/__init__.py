"""Losses, priors, the Trainer, metrics and calibration."""
