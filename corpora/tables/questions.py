"""The error for a file that can be read in more than one way."""

from collections.abc import Sequence

from ...errors import InputError
from .columns import listing


class Question(InputError):
    """Its message is one line for the command line. A page can show `question`, and offer the `choices`.

    Attributes:
        option: The field of `ReadOptions` that takes one of the `choices`.
        or_no_header: Whether `has_header=False` is an answer too.
    """

    def __init__(
        self, question: str, option: str, choices: Sequence[str], or_no_header: bool = False, advice: str = ""
    ) -> None:
        super().__init__(question, option, choices, or_no_header, advice)
        self.question, self.option, self.choices = question, option, list(dict.fromkeys(choices))
        self.or_no_header = or_no_header
        self._advice = "If the first row is no header, pass --no-header." if or_no_header else advice

    def __str__(self) -> str:
        flag = self.option.replace("_", "-")
        return f"{self.question} Pass --{flag} with one of: {listing(self.choices)}. {self._advice}".rstrip()
