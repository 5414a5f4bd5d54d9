"""The version of what a checkpoint stores. It stands apart so that it can be read without transformers."""

CHECKPOINT_FORMAT = 1
