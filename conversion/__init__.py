"""From sentiment labels to emotion labels."""
