"""The Space: `demux-memo demo`, on the model in the folder beside this file."""

from pathlib import Path

from demux_memo import EmotionClassifier
from demux_memo.apps.demo import launch

if __name__ == "__main__":
    # A Space sets the address to listen on, through GRADIO_SERVER_NAME. Elsewhere, that is loopback.
    launch(EmotionClassifier.from_pretrained(Path(__file__).parent / "model"), host=None, port=None)
