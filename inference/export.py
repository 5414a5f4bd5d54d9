"""Standalone folders for the Hub (a model repository, or a Space with the demo), and pushing them."""

import re
import shutil
import sys
import tempfile
from importlib import metadata
from pathlib import Path
from typing import Any

from ..errors import InputError, needs_extra
from ..hub_upload import open_repository, upload
from .cards import model_card, requirements
from .classifier import EmotionClassifier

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
    """The card, the Endpoint handler and its requirements, beside a saved checkpoint."""
    (folder / "README.md").write_text(model_card(classifier, repo_id), encoding="utf-8")
    (folder / "requirements.txt").write_text("\n".join(requirements(classifier.tokenizer)) + "\n", encoding="utf-8")
    shutil.copyfile(PACKAGE / "hub_cards" / "handler.py", folder / "handler.py")


def export(classifier: EmotionClassifier, output: Path, kind: str = "hub", repo_id: str | None = None) -> None:
    """Write a "hub" or "space" folder. Files of the same name are replaced once all are ready; others stay."""
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output.parent, prefix=f".{output.name}-") as scratch:
        draft = Path(scratch) / "draft"
        _write(classifier, draft, kind, repo_id or output.resolve().name)
        if not output.exists():
            draft.rename(output)
        else:
            shutil.copytree(draft, output, copy_function=shutil.move, dirs_exist_ok=True)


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
    model_folder = folder / "model" if kind == "space" else folder
    classifier.model.save_pretrained(model_folder)
    classifier.tokenizer.save_pretrained(model_folder)
    write_hub_files(classifier, model_folder, "model" if kind == "space" else repo_id)
    if kind == "space":
        _write_space(folder)


def _write_space(folder: Path) -> None:
    """The Space brings the package's code with it, so that it runs the version that made it."""
    with needs_extra("demo"):
        (folder / "README.md").write_text(SPACE_HEADER.format(gradio=metadata.version("gradio")), encoding="utf-8")
    needed = [line for line in metadata.requires("demux-memo") or [] if not re.search(r"extra\s*==", line)]
    (folder / "requirements.txt").write_text("\n".join(needed) + "\n", encoding="utf-8")
    shutil.copyfile(PACKAGE / "hub_cards" / "app.py", folder / "app.py")
    installed = [
        path for part in ("corpora", "inference", "hub_cards", "starters") for path in PACKAGE.glob(f"{part}/*.py")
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
