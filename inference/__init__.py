"""The predictor, file jobs, export and explanations."""
