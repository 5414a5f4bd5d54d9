"""Texts per second of the default conversion against the lexical method, once both are loaded."""

from common import arguments, seconds

from demux_memo import EmotionConverter, load_goemotions, load_semeval

if __name__ == "__main__":
    args = arguments(__doc__, texts=3000)
    converters = {"lexical": EmotionConverter("lexical"), "default": EmotionConverter()}
    corpora = {
        "tweets": load_semeval("en", args.data_dir)["test"]["Tweet"][: args.texts],
        "Reddit comments": load_goemotions(args.data_dir)["test"]["text"][: args.texts],
    }
    for name, texts in corpora.items():
        lexical, default = (len(texts) / seconds(converter.convert, texts) for converter in converters.values())
        print(f"{name}: lexical {lexical:.0f}/s, default {default:.0f}/s: {default / lexical:.2f}x")
