"""The compiled int8 back end for CPUs."""
