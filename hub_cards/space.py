"""A Gradio Space that runs the demo, with the code of the release that exported it."""

import json
import logging
import re
import shutil
from importlib import metadata
from modulefinder import ModuleFinder
from pathlib import Path

from ..checkpoints.locate import checkpoint_folder, local_folder
from ..errors import InputError, needs_extra
from ..inference.classifier import EmotionClassifier
from ..starters import STARTERS
from .export import write_hub_folder

logger = logging.getLogger(__name__)

PACKAGE = Path(__file__).parent.parent
MAX_MODEL_BYTES = 900_000_000  # a Space's repository holds about 1 GB
DATA_SUFFIXES = (".jinja", ".txt", ".css")
README = """---
title: demux-memo
emoji: 🎭
sdk: gradio
sdk_version: {gradio}
python_version: "3.14"
app_file: app.py
---

Type a text or upload a file, and see its emotions.

`space.json` names the model. If that is a private or gated one on the Hub, give this Space a secret called `HF_TOKEN`.
"""


class Space:
    """A Space for a model. The constructor checks the model, before anything is written or created on the Hub.

    The Space loads a starter or a Hub id by its name. A local checkpoint has no name to load by, so it is copied in.
    """

    def __init__(self, model: str) -> None:
        with needs_extra("demo"):
            self._gradio_version = metadata.version("gradio")
        self._model, self._folder = model, local_folder(model)
        self._is_starter = self._folder == STARTERS / model and not Path(model).is_absolute()
        if not self._is_starter:
            size = sum(file.stat().st_size for file in checkpoint_folder(model).glob("*.safetensors"))
            if self._folder and size > MAX_MODEL_BYTES:
                raise InputError(
                    f"{model} takes {size / 1e9:.1f} GB, and a Space's repository holds about 1 GB. Upload the model "
                    f"with `demux-memo push {model} you/name`, and make the Space from you/name."
                )

    def write(self, folder: Path) -> None:
        """Write the Space's files into an empty folder."""
        name, files = self._model, _files_used_by(PACKAGE / "apps" / "space.py")
        if self._is_starter:
            files |= {file for file in (STARTERS / name).iterdir() if file.is_file()}
        elif self._folder:
            name = "model"
            write_hub_folder(EmotionClassifier.from_pretrained(self._model, "cpu", "fp32"), folder / name, name)
        for file in files:
            target = folder / "demux_memo" / file.relative_to(PACKAGE)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)
        shutil.copyfile(PACKAGE / "apps" / "space.py", folder / "app.py")
        needed = [line for line in metadata.requires("demux-memo") or [] if not re.search(r"extra\s*==", line)]
        (folder / "requirements.txt").write_text("\n".join(needed) + "\n", encoding="utf-8")
        (folder / "space.json").write_text(json.dumps({"model": name}) + "\n", encoding="utf-8")
        (folder / "README.md").write_text(README.format(gradio=self._gradio_version), encoding="utf-8")
        logger.info("The Hub runs Gradio Spaces on paid plans only. `python app.py` runs this one here.")


def _files_used_by(script: Path) -> set[Path]:
    """Find the package's modules that a script can import, at any depth, and the templates and word lists beside them.

    The imports are followed because a checkout's root may also hold the user's own files.
    """
    finder = ModuleFinder(path=[])
    finder.load_package("demux_memo", str(PACKAGE))
    finder.run_script(str(script))
    modules = {Path(file) for module in finder.modules.values() if (file := vars(module)["__file__"])} - {script}
    folders = {module.parent for module in modules} - {PACKAGE}
    return modules | {file for folder in folders for file in folder.iterdir() if file.suffix in DATA_SUFFIXES}
