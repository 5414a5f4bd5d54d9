"""Model-written, model-labelled sentences of the kinds that public emotion data lacks. See README.md here."""
