"""The Gradio app behind `demux-memo demo` and the Space."""
