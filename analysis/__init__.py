"""What the labels say: metrics, gold labels and reports."""
