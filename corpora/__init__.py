"""Users' tables and the benchmark data sets."""
