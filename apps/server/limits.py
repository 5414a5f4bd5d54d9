"""The server's limits, and the measure of a request's size that they use."""

MAX_BODY_BYTES = 8 * 2**20
MAX_BODY_SECONDS = 30  # for a request's body to arrive
MAX_TEXTS = 1024
MAX_LABEL_CHARACTERS = 10_000
MAX_TEXT_SIZE = 100_000
MAX_REQUEST_SIZE = 1_000_000
MAX_QUEUE_SIZE = 4_000_000
MAX_QUEUE_REQUESTS = 512

PROMPT_SIZE = 100  # about as much work as the prompt that is read with each text
WORDS_PER_PROMPT = 10


def passes(new_words: int) -> int:
    """About how often each text is read: once, and again for each prompt of labels that the model does not know."""
    return 1 + -(-new_words // WORDS_PER_PROMPT)
