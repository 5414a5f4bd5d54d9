"""The plain normalisation as far as a student's tokenizer.json can do it, in patterns that JavaScript reads too."""

REPLACEMENTS = (
    (r"\\n", " "),
    (r"(?<!\w)([Hh][Tt][Tt][Pp][Ss]?://|[Ww]{3}\.(?=\w))\S+", "http"),
    (r"(?<!\w)@\w+(\s+@\w+)*", "@"),
    ("&amp;", "&"),
    ("&(#39|#x27|quot|apos);", "'"),
    ("&lt;", "<"),
    ("&gt;", ">"),
    ("_+|[\ufe0f\u200d]|🏻|🏼|🏽|🏾|🏿|(?<=[a-z])(?=[A-Z][a-z])", " "),
)
