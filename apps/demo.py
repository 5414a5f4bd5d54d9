"""The Gradio app, behind `demux-memo demo` and the Space."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import Any

from ..corpora.tables.reading import ReadOptions, file_format, read_table
from ..errors import InputError, needs_extra
from ..inference.classifier import EmotionClassifier
from ..jobs.file import Job
from ..jobs.labellers import ClassifierLabeller

with needs_extra("demo"):
    import gradio as gr

MAX_UPLOAD = "200mb"
KEEP_FILES_SECONDS = 3600
EXAMPLE = "Lost my keys again and missed the train, but a stranger bought me a coffee. People can be lovely!"
CSS = """
.emotion { display: grid; grid-template-columns: 8em 1fr 3em; gap: .6em; align-items: center; opacity: .55 }
.emotion.predicted { opacity: 1; font-weight: 600 }
.emotion .bar { height: .8em; border-radius: .4em; background: #f97316 }
.words { line-height: 1.9; margin: 0 0 .8em; white-space: pre-wrap }
.words span { border-radius: .25em; padding: .1em 0 }
"""


def launch(classifier: EmotionClassifier, host: str | None = "127.0.0.1", port: int | None = None) -> None:
    """Serve the app until interrupted. It sends no analytics, keeps no history, and loads no fonts from elsewhere."""
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    theme = gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"])
    with tempfile.TemporaryDirectory() as scratch:
        _build(classifier, Path(scratch)).launch(
            server_name=host,
            server_port=port,
            share=False,
            max_file_size=MAX_UPLOAD,
            theme=theme,
            css=CSS,
            run_history=False,
            footer_links=[],
        )


def _build(classifier: EmotionClassifier, scratch: Path) -> Any:
    def score(text: str, labels: str) -> str:
        try:
            return _bars(classifier, text, labels.strip() or None)
        except InputError as error:
            return f'<p role="alert">{escape(str(error))}</p>'

    def explain(text: str, labels: str) -> str:
        with _errors_shown():
            return _words(classifier.explain(text, labels.strip() or None))

    def label_file(upload: str | None, column: str, labels: str) -> Iterator[str]:
        with _errors_shown(), tempfile.TemporaryDirectory(dir=scratch) as folder:
            if upload is None:
                raise InputError("Upload a file first.")
            source, name = Path(upload), column.strip() or None
            kind = file_format(source)
            output = Path(folder) / f"{source.name.partition('.')[0]}-emotions.{'csv' if kind == 'txt' else kind}"
            table = read_table(source, ReadOptions(name))
            Job(table, table.text_column(name), output).run(ClassifierLabeller(classifier, labels.strip() or None))
            yield str(output)  # Gradio copies it to its own cache before the folder goes

    keep = (KEEP_FILES_SECONDS, KEEP_FILES_SECONDS)
    with gr.Blocks(title="demux-memo", analytics_enabled=False, delete_cache=keep) as app:
        gr.Markdown("# Which emotions does a text express?")
        hint = "Edit freely: fewer labels, new words, or a cluster such as negative = anger, disgust, fear"
        labels = gr.Textbox(", ".join(classifier.labels), label="Labels", info=hint)
        with gr.Tab("Text"), gr.Row():
            with gr.Column():
                text = gr.Textbox(EXAMPLE, label="Text", lines=3)
                why = gr.Button("Show the words behind each emotion")
                words = gr.HTML(elem_id="words")
            bars = gr.HTML(elem_id="bars")
        with gr.Tab("File"):
            upload = gr.File(label="CSV, TSV, JSONL, JSON, Parquet, XLSX or plain text")
            column = gr.Textbox(label="Text column", placeholder="Leave empty for the obvious one")
            start = gr.Button("Label the file", variant="primary")
            download = gr.File(label="Labelled file", interactive=False, elem_id="download")
        if classifier.terms:
            gr.Markdown(classifier.terms)

        edits = [text.change, labels.change]
        gr.on([app.load, *edits], score, [text, labels], bars, trigger_mode="always_last", show_progress="hidden")
        gr.on(edits, None, None, words, js="() => ''")
        why.click(explain, [text, labels], words)
        start.click(label_file, [upload, column, labels], download)
    return app


@contextmanager
def _errors_shown() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise gr.Error(escape(str(error)), print_exception=False) from error


def _bars(classifier: EmotionClassifier, text: str, labels: str | None) -> str:
    prediction = classifier.predict(text, labels)
    if prediction.text is None:
        return ""
    rows = [
        f'<div class="emotion{" predicted" * (label in prediction.predicted)}"><span>{escape(label)}</span>'
        f'<div class="bar" style="width: {score:.0%}"></div><span>{score:.2f}</span></div>'
        for label, score in sorted(prediction.scores.items(), key=lambda item: -(item[1] or 0))
    ]
    if labels and (new := classifier.untrained(labels)):
        rows.append(f"<p>Not trained on, so not calibrated: {escape(', '.join(new))}</p>")
    return "".join(rows)


def _words(explanation: Any) -> str:
    blocks = []
    for label in explanation.main_labels:
        pieces = "".join(
            f'<span style="background: rgba({"249,115,22" if share > 0 else "59,130,246"},{0.7 * abs(share):.2f})">'
            f"{escape(piece)}</span>"
            for piece, share in explanation.highlights(label)
        )
        blocks.append(f'<b>{escape(label)}</b><p class="words" dir="auto">{pieces}</p>')
    return "".join(blocks) + "<small>Orange words raise the score, and blue words lower it.</small>"
