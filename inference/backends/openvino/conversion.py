"""Converting a torch model into an OpenVINO graph."""

import torch

from ..tracing import Traceable, tracing
from .runtime import ov


def traced_graph(model: Traceable) -> ov.Model:
    """Export the model, and return a graph that takes any size on the first two axes of each input.

    `openvino.convert_model` does the same, but it reports its use to a server.
    """
    from openvino.frontend.pytorch.fx_decoder import TorchFXPythonDecoder  # `runtime` must import OpenVINO first

    axes = dict.fromkeys((0, 1), torch.export.Dim.AUTO)
    with tracing():
        model(*model.sample)  # fills the model's caches, which would otherwise keep the export's fake tensors
        program = torch.export.export(model, model.sample, dynamic_shapes=((axes,) * len(model.sample),))
        decoder = TorchFXPythonDecoder.from_exported_program(program)
        frontend = ov.frontend.FrontEndManager().load_by_framework("pytorch")
        graph = frontend.convert(frontend.load(decoder))
    for port, name in zip(graph.inputs, model.input_names, strict=True):
        port.get_tensor().set_names({name})
    return graph
