"""Converting a torch model into an OpenVINO graph."""

import torch

from ..tracing import Traceable, tracing
from .runtime import ov


def traced_graph(model: Traceable) -> ov.Model:
    """Trace the model, and return a graph that has its own copy of the weights.

    `openvino.convert_model` does the same, but it reports its use to a server.
    """
    from openvino.frontend.pytorch.ts_decoder import TorchScriptPythonDecoder  # `runtime` must import OpenVINO first

    with tracing():
        traced = torch.jit.trace(model, model.sample, check_trace=False)
        decoder = TorchScriptPythonDecoder(traced, example_input=model.sample, shared_memory=False, skip_freeze=True)
        frontend = ov.frontend.FrontEndManager().load_by_framework("pytorch")
        graph = frontend.convert(frontend.load(decoder))
    for port, name in zip(graph.inputs, model.input_names, strict=True):
        port.get_tensor().set_names({name})
    return graph
