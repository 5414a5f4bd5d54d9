"""The page, and serving it."""

import os
from pathlib import Path

import gradio as gr

from ...inference.classifier import EmotionClassifier
from . import markup
from .file_tab import FileTab
from .model import SharedModel
from .text_tab import build_text_tab

MAX_UPLOAD = "200mb"
KEEP_FILES_SECONDS = 3600


def launch(
    classifier: EmotionClassifier,
    name: str,
    host: str | None = "127.0.0.1",
    port: int | None = None,
    block: bool = True,
) -> gr.Blocks:
    """Serve the app, until interrupted if `block`. It sends no analytics, keeps no history, and loads no fonts."""
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    app = _build(SharedModel(classifier, name))
    app.launch(
        server_name=host,
        server_port=port,
        share=False,
        prevent_thread_lock=not block,
        max_file_size=MAX_UPLOAD,
        theme=gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"]),
        css=Path(__file__).with_name("style.css").read_text(encoding="utf-8"),
        run_history=False,
        footer_links=[],
    )
    return app


def _build(model: SharedModel) -> gr.Blocks:
    keep = (KEEP_FILES_SECONDS, KEEP_FILES_SECONDS)
    with gr.Blocks(title="demux-memo", analytics_enabled=False, delete_cache=keep) as app:
        gr.Markdown("# Which emotions does a text express?")
        new_words = " new words," * (model.classifier.settings.model_type == "demux")
        hint = f"Edit freely: fewer labels,{new_words} or a cluster such as negative = anger, disgust, fear"
        labels = gr.Textbox(model.own_labels, label="Labels", info=hint)
        with gr.Tab("Text"):
            build_text_tab(app, model, labels)
        with gr.Tab("File"):
            FileTab(app, model, labels)
        about = f"Model: {model.name}, run by {model.classifier.backend}. {model.classifier.terms or ''}"
        gr.HTML(markup.paragraphs([about]), elem_id="model")
    return app
