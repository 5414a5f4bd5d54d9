"""Random encoders of six families, each with a tokenizer of its own kind, trained on the tests' texts."""

import string

import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

from demux_memo.prompts import EMOTIONS, WORDINGS

FAMILIES = ("bert", "distilbert", "roberta", "xlm-roberta", "modernbert", "mpnet")
SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}


def save_backbone(family, folder, texts):
    angled = family in ("roberta", "xlm-roberta", "mpnet")
    specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"] if angled else ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]"]
    cls, pad, sep, unk, mask = specials
    words = [*EMOTIONS, *(word for wording in WORDINGS.values() for word in (*wording.words.values(), *wording[:2]))]
    corpus = [*texts, " ".join(words), " ".join(string.printable)]
    options = {"vocab_size": 700, "special_tokens": specials, "show_progress": False}

    if family in ("bert", "distilbert", "mpnet"):
        # WordPiece's trainer breaks ties at random, so the vocabulary is made here.
        normalizer, splitter = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
        seen = {word for text in corpus for word, _ in splitter.pre_tokenize_str(normalizer.normalize_str(text))}
        letters = {letter for word in seen for letter in word}
        pieces = specials + sorted({word[:7] for word in seen} | letters | {f"##{letter}" for letter in letters})
        tokenizer = Tokenizer(models.WordPiece({piece: at for at, piece in enumerate(pieces)}, unk_token=unk))
        tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, splitter
    elif family == "xlm-roberta":
        tokenizer = Tokenizer(models.Unigram())
        tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.NFKC(), pre_tokenizers.Metaspace()
        tokenizer.train_from_iterator(corpus, trainers.UnigramTrainer(unk_token=unk, **options))
    else:
        tokenizer = Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        tokenizer.train_from_iterator(corpus, trainers.BpeTrainer(initial_alphabet=alphabet, **options))
    if angled:
        tokenizer.post_processor = processors.RobertaProcessing((sep, 2), (cls, 0), add_prefix_space=False)
    else:
        tokenizer.post_processor = processors.BertProcessing((sep, 2), (cls, 0))
    tokens = {"cls_token": cls, "pad_token": pad, "sep_token": sep, "unk_token": unk, "mask_token": mask}
    transformers.TokenizersBackend(tokenizer_object=tokenizer, **tokens).save_pretrained(folder)

    sizes = {"dim": 32, "n_layers": 2, "n_heads": 2, "hidden_dim": 64} if family == "distilbert" else dict(SIZES)
    if family == "modernbert":
        sizes |= {"bos_token_id": 0, "eos_token_id": 2, "cls_token_id": 0, "sep_token_id": 2}
    if angled:
        sizes["type_vocab_size"] = 1
    config = transformers.AutoConfig.for_model(family, vocab_size=tokenizer.get_vocab_size(), pad_token_id=1, **sizes)
    config.initializer_range = 0.2  # large enough for the text to move the scores
    transformers.set_seed(0)
    transformers.AutoModelForMaskedLM.from_config(config).save_pretrained(folder)
