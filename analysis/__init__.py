"""What the labels say: metrics, samples to check, prevalence and reports."""
