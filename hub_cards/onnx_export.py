"""Exporting a model to ONNX. A student's export also has the files that transformers.js looks for."""

import shutil
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from ..inference.backends.tracing import Traceable, traceable_model, tracing
from ..inference.classifier import EmotionClassifier
from .cards import onnx_card
from .checkpoint_files import save_config_and_tokenizer

SMALLEST_QUANTIZED = 1024  # weights in a matrix


def write_onnx(classifier: EmotionClassifier, folder: Path, intensity: bool = False) -> None:
    """Write the graph, the config, the tokenizer and a README. With `intensity`, the graph has three outputs."""
    if intensity:
        classifier.check_intensity()
    outputs = ["logits", "intensity", "valence"] if intensity else ["logits"]
    _write_graph(traceable_model(classifier.torch_backend, intensity), outputs, folder / "model.onnx")
    save_config_and_tokenizer(classifier.model.config, classifier.tokenizer, folder)
    (folder / "README.md").write_text(onnx_card(classifier, intensity), encoding="utf-8")
    if not classifier.settings.kind.has_own_code:  # the others normalise in Python, which transformers.js cannot run
        (folder / "onnx").mkdir()
        model = onnx.load(folder / "model.onnx")
        shutil.copyfile(folder / "model.onnx", folder / "onnx" / "model.onnx")
        _quantize_weights(model.graph)
        onnx.save(model, folder / "onnx" / "model_quantized.onnx")


def _write_graph(model: Traceable, outputs: list[str], path: Path) -> None:
    axes = {name: {0: "texts", 1: "tokens"} for name in model.input_names} | {name: {0: "texts"} for name in outputs}
    # The tracing exporter is several times quicker than torch.export's, and takes shapes that depend on the data.
    with tracing():
        torch.onnx.export(
            model,
            model.sample,
            str(path),
            input_names=model.input_names,
            output_names=outputs,
            dynamic_axes=axes,
            opset_version=18,
            dynamo=False,
        )


def _quantize_weights(graph: onnx.GraphProto) -> None:
    """Store each matrix in int8, with a scale for each embedding or output. The runtime expands them as it loads.

    The activations stay in fp32. Dynamic quantisation would make a text's scores depend on its batch.
    """
    tables = {node.input[0] for node in graph.node if node.op_type == "Gather"}
    for stored in list(graph.initializer):
        if len(stored.dims) != 2 or stored.data_type != onnx.TensorProto.FLOAT:
            continue
        name, weights = stored.name, numpy_helper.to_array(stored)
        if weights.size < SMALLEST_QUANTIZED:
            continue
        scale = np.abs(weights).max(axis=int(name in tables), keepdims=True).clip(min=1e-12) / np.float32(127)
        stored.CopyFrom(numpy_helper.from_array(np.rint(weights / scale).astype(np.int8), f"{name}.int8"))
        graph.initializer.append(numpy_helper.from_array(scale, f"{name}.scale"))
        graph.node.insert(0, helper.make_node("Mul", [f"{name}.float", f"{name}.scale"], [name]))
        graph.node.insert(0, helper.make_node("Cast", [f"{name}.int8"], [f"{name}.float"], to=onnx.TensorProto.FLOAT))
