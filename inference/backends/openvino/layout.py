"""The files of a compiled model."""

from ....errors import InputError

GRAPH, TOKENIZER, MANIFEST = "graph.xml", "tokenizer.json", "manifest.json"
BUILD_VERSION = 5  # raise it when a build would come out differently


class CannotCompileError(InputError):
    """The model's architecture cannot be traced. Trying again would not help."""
