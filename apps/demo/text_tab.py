"""The Text tab: scores as the user types, and the words behind them on request."""

import gradio as gr

from ...errors import InputError
from . import markup
from .model import SharedModel

EXAMPLE = "Lost my keys again and missed the train, but a stranger bought me a coffee. People can be lovely!"
# This runs in the browser, which alone knows whether the boxes were edited while the server worked.
_SHOW_IF_CURRENT = "(made, text, labels) => made?.text === text && made.labels === labels ? made.html : ''"


def build_text_tab(app: gr.Blocks, model: SharedModel, labels: gr.Textbox) -> None:
    """Add the tab's components and events to the open `Blocks`."""
    classifier = model.classifier

    def score(text: str, typed: str) -> str:
        try:
            chosen = classifier.choose_labels(model.labels(typed))
            prediction = model.in_turn(classifier.predict, text, model.labels(typed))
        except InputError as error:
            return markup.problem(str(error))
        if prediction.text is None:
            return ""
        thresholds = {label: classifier.threshold(words[0]) for label, words in chosen.items() if len(words) == 1}
        return markup.bars(prediction, thresholds, classifier.untrained(chosen) if model.labels(typed) else [])

    def explain(text: str, typed: str) -> dict[str, str]:
        try:
            html = markup.words(model.in_turn(classifier.explain, text, model.labels(typed)))
        except InputError as error:
            html = markup.problem(str(error))
        return {"text": text, "labels": typed, "html": html}

    with gr.Row():
        with gr.Column():
            text = gr.Textbox(EXAMPLE, label="Text", lines=3)
            why = gr.Button("Show the words behind each emotion")
            words = gr.HTML(elem_id="words")
        bars = gr.HTML(elem_id="bars")
    explanation, boxes = gr.JSON(visible=False), [text, labels]

    edits = [text.change, labels.change]
    gr.on([app.load, *edits], score, boxes, bars, trigger_mode="always_last", show_progress="minimal")
    gr.on(edits, None, None, words, js="() => ''")
    explaining = why.click(explain, boxes, explanation, show_progress="minimal", show_progress_on=words)
    explaining.then(None, [explanation, *boxes], words, js=_SHOW_IF_CURRENT)
