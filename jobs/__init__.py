"""Labelling files and folders safely: streaming, resumable jobs."""
