"""Standalone folders for the Hub (a model repository, or a Space with the demo), and pushing them."""

import json
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

from ..errors import InputError, needs_extra
from ..hub_upload import open_repository, upload
from ..inference.classifier import EmotionClassifier
from .cards import model_card, onnx_card, requirements

PACKAGE = Path(__file__).parent.parent
SPACE_HEADER = """---
title: demux-memo
emoji: 🎭
sdk: gradio
sdk_version: {gradio}
python_version: "3.11"
app_file: app.py
---

Type a text or upload a file, and see its emotions. The model and its card are in `model/`.
"""


def write_hub_files(classifier: EmotionClassifier, folder: Path, repo_id: str) -> None:
    """Beside a saved checkpoint: the card and, unless Endpoints serve it as it is, the handler and its requirements."""
    (folder / "README.md").write_text(model_card(classifier, repo_id), encoding="utf-8")
    if not classifier.settings.is_stock:
        needed = requirements(classifier.settings)
        (folder / "requirements.txt").write_text("\n".join(needed) + "\n", encoding="utf-8")
        shutil.copyfile(PACKAGE / "hub_cards" / "handler.py", folder / "handler.py")


def write_hub_folder(classifier: EmotionClassifier, folder: Path, repo_id: str) -> None:
    """A whole model repository."""
    classifier.model.save_pretrained(folder)
    _save_tokenizer(classifier, folder)
    write_hub_files(classifier, folder, repo_id)


def check_folder(output: Path, overwrite: bool) -> None:
    """Refuse to write among other files unasked."""
    if output.is_file():
        raise InputError(f"{output} is a file. Name a folder.")
    if output.is_dir() and any(output.iterdir()) and not overwrite:
        raise InputError(f"{output} is not empty. Pass --overwrite to write into it.")


@contextmanager
def drafting(output: Path) -> Iterator[Path]:
    """A folder to fill. Once all its files are ready they replace those of the same name in `output`; others stay."""
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output.parent, prefix=f".{output.name}-") as scratch:
        draft = Path(scratch) / "draft"
        draft.mkdir()
        yield draft
        if not output.exists():
            draft.rename(output)
        else:
            shutil.copytree(draft, output, copy_function=shutil.move, dirs_exist_ok=True)


def export(classifier: EmotionClassifier, output: Path, kind: str = "hub", repo_id: str | None = None) -> None:
    """Write a "hub", "space" or "onnx" folder."""
    with drafting(output) as draft:
        _write(classifier, draft, kind, repo_id or output.resolve().name)


def push(
    classifier: EmotionClassifier,
    repo_id: str,
    private: bool | None = True,
    token: str | None = None,
    kind: str = "hub",
    **commit: Any,
) -> Any:
    """Upload a fresh export in one commit, so that nothing else from a run's folder can go up."""
    repo_type = "space" if kind == "space" else "model"
    repo_id = open_repository(repo_id, private, token, repo_type)
    with tempfile.TemporaryDirectory() as scratch:
        _write(classifier, Path(scratch), kind, repo_id)
        return upload(Path(scratch), repo_id, private, token, repo_type, **commit)


def _write(classifier: EmotionClassifier, folder: Path, kind: str, repo_id: str) -> None:
    if classifier.precision != "fp32":
        raise InputError("An export keeps the exact weights. Load the model with precision='fp32'.")
    if kind == "onnx":
        _write_onnx(classifier, folder)
    elif kind == "space":
        write_hub_folder(classifier, folder / "model", "model")
        _write_space(folder)
    else:
        write_hub_folder(classifier, folder, repo_id)


def _save_tokenizer(classifier: EmotionClassifier, folder: Path) -> None:
    classifier.tokenizer("a")  # clears the padding of the last call, which would be saved
    classifier.tokenizer.save_pretrained(folder)
    file = folder / "tokenizer_config.json"
    saved = json.loads(file.read_text(encoding="utf-8"))
    if saved.get("tokenizer_class") == "TokenizersBackend":  # transformers 4 knows the class only by its old name
        file.write_text(json.dumps(saved | {"tokenizer_class": "PreTrainedTokenizerFast"}, indent=2), encoding="utf-8")


def _write_onnx(classifier: EmotionClassifier, folder: Path) -> None:
    from ..inference.backends.tracing import trace_model

    trace_model(classifier.torch_backend, folder / "model.onnx")
    classifier.model.config.save_pretrained(folder)
    _save_tokenizer(classifier, folder)
    (folder / "README.md").write_text(onnx_card(classifier), encoding="utf-8")


def _write_space(folder: Path) -> None:
    """The Space brings the package's code with it, so that it runs the version that made it."""
    with needs_extra("demo"):
        (folder / "README.md").write_text(SPACE_HEADER.format(gradio=metadata.version("gradio")), encoding="utf-8")
    needed = [line for line in metadata.requires("demux-memo") or [] if not re.search(r"extra\s*==", line)]
    (folder / "requirements.txt").write_text("\n".join(needed) + "\n", encoding="utf-8")
    shutil.copyfile(PACKAGE / "apps" / "space.py", folder / "app.py")
    installed = [
        path
        for package in PACKAGE.glob("*/__init__.py")
        for path in package.parent.rglob("*")
        if path.suffix in (".py", ".txt", ".jinja")
    ]
    for path in installed + [PACKAGE / f"{name}.py" for name in _root_modules()]:
        target = folder / "demux_memo" / path.relative_to(PACKAGE)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target)


def _root_modules() -> set[str]:
    """Those that the package has imported. In a checkout, the root may hold the user's own scripts too."""
    names = (name.split(".") for name in list(sys.modules))
    loaded = {parts[1] for parts in names if len(parts) == 2 and parts[0] == "demux_memo"}
    return {"__init__"} | {name for name in loaded if (PACKAGE / f"{name}.py").is_file()}
