"""Time sentences, intensity, each document format and topics: by command, in Python and on the server.

The text is EmoBank's sentences in their own order, five to a paragraph. Every case labels the same sentences, so
compare each with the first, which gives them one by one. Only a command's time includes its start.
"""

import html
import tempfile
import textwrap
from collections.abc import Callable
from datetime import datetime, timedelta
from itertools import cycle
from pathlib import Path

import docx
import httpx
import pandas as pd
from common import arguments, command, seconds
from fpdf import FPDF
from serve import SERVE, serving

from demux_memo import EmotionClassifier, report

REQUEST_TEXTS = 1024
Writer = Callable[[list[str], Path], object]


def sentences_of(data_dir: str, words: int) -> list[str]:
    rows = pd.read_csv(Path(data_dir, "emobank/emobank.csv")).dropna()
    texts = rows["text"][rows["text"].str.fullmatch(r"[A-Z][ -~]+[.!?]")].drop_duplicates()
    return texts[texts.str.split().str.len().cumsum() <= words].tolist()


def as_text(line: Callable[[str, str, datetime], str], header: str = "") -> Writer:
    """Make a writer from the text of one paragraph, given its speaker and its time."""

    def write(paragraphs: list[str], path: Path) -> None:
        times = (datetime(2024, 3, 13) + timedelta(seconds=20 * at) for at in range(len(paragraphs)))
        path.write_text(header + "".join(map(line, paragraphs, cycle(["Ann Lee", "Bo Park"]), times)), encoding="utf-8")

    return write


def cue(text: str, time: datetime, decimal: str) -> str:
    return f"{time:%T}{decimal}000 --> {time + timedelta(seconds=15):%T}{decimal}000\n{textwrap.fill(text, 60)}\n\n"


def write_word(paragraphs: list[str], path: Path) -> None:
    document = docx.Document()
    for paragraph in paragraphs:
        document.add_paragraph(paragraph)
    document.save(str(path))


def write_pdf(paragraphs: list[str], path: Path) -> None:
    document = FPDF()
    document.add_page()
    document.set_font("Helvetica", size=11)
    document.multi_cell(0, 5, "\n\n".join(paragraphs), align="L")
    document.output(str(path))


# Each format's file extension, and its writer.
FORMATS: dict[str, tuple[str, Writer]] = {
    "document": ("txt", as_text(lambda text, name, time: f"{textwrap.fill(text)}\n\n")),
    "md": ("md", as_text(lambda text, name, time: f"{text}\n\n")),
    "html": ("html", as_text(lambda text, name, time: f"<p>{html.escape(text)}</p>\n")),
    "docx": ("docx", write_word),
    "pdf": ("pdf", write_pdf),
    "srt": ("srt", as_text(lambda text, name, time: f"1\n{cue(text, time, ',')}")),
    "vtt": ("vtt", as_text(lambda text, name, time: cue(text, time, "."), "WEBVTT\n\n")),
    "transcript": ("txt", as_text(lambda text, name, time: f"{name} ({time:%T}): {text}\n\n")),
    "whatsapp": ("txt", as_text(lambda text, name, time: f"{time:%d/%m/%Y, %H:%M} - {name}: {text}\n")),
}


def show(title: str, *times: float) -> None:
    print(f"  {title:28}", *(f"{time:8.2f}" for time in times), flush=True)


def time_all(sentences: list[str], classifier: EmotionClassifier, url: str, folder: Path) -> None:
    paragraphs = [" ".join(sentences[at : at + 5]) for at in range(0, len(sentences), 5)]
    labelled = folder / "labelled.csv"

    def predict(*flags: object) -> float:
        return command("predict", "-m", args.model, "-o", labelled, "--overwrite", *flags)[0]

    def post(texts: list[str], **options: object) -> None:
        for at in range(0, len(texts), REQUEST_TEXTS):
            body = {"inputs": texts[at : at + REQUEST_TEXTS], **options}
            httpx.post(f"{url}/predict", json=body, timeout=None, trust_env=False).raise_for_status()

    cases: dict[str, tuple[list[str], list[str], dict]] = {
        "sentences as rows": (sentences, [], {}),
        "unit sentence": (paragraphs, ["--unit", "sentence"], {"unit": "sentence"}),
        "intensity": (sentences, ["--intensity"], {"intensity": True}),
    }
    for title, (texts, flags, options) in cases.items():
        if title != "intensity" or classifier.has_intensity:
            pd.DataFrame({"text": texts}).to_csv(table := folder / "texts.csv", index=False)
            in_python = seconds(classifier.predict, texts, **options)
            show(title, predict("-i", table, *flags), in_python, seconds(post, texts, **options))
    for name, (extension, write) in FORMATS.items():
        write(paragraphs, path := folder / f"{name}.{extension}")
        show(name, predict("-i", path, "--input-format", name))
    for title, topics in {"report": True, "report without topics": False}.items():
        flags = ["-i", str(labelled), "-o", str(folder / "report.html"), "--overwrite"] + ["--no-topics"] * (not topics)
        show(title, command("report", *flags)[0], seconds(report, labelled, topics=topics))


if __name__ == "__main__":
    args = arguments(__doc__, model="emo-en-fast", words="1000,50000")
    if not args.data_dir:
        raise SystemExit("Pass --data-dir, with emobank/emobank.csv in it.")
    model = EmotionClassifier.from_pretrained(args.model)
    report(model.predict(pd.DataFrame({"text": sentences_of(args.data_dir, 2000)})))  # compiles the topics' encoder
    with serving(*SERVE, "--model", args.model, "--port") as (address, _):
        for size in map(int, args.words.split(",")):
            chosen = sentences_of(args.data_dir, size)
            print(f"{size:,} words, {len(chosen):,} sentences: seconds by command, in Python, and on the server")
            with tempfile.TemporaryDirectory() as scratch:
                time_all(chosen, model, address, Path(scratch))
