"""The data sets that a command can name."""
