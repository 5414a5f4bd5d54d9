"""Static int8 for an encoder's linear layers, in an OpenVINO graph.

The scales are static, so a text's quantisation does not depend on its batch.

A few channels of a transformer's activations are tens of times wider than the rest. Each channel therefore gets its
own offset and step, and the weights absorb them, after SmoothQuant (Xiao et al., 2023). Where that is not enough, the
widest channels bypass the int8 product in floats, after LLM.int8() (Dettmers et al., 2022).
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .products import MatrixProducts, rounded
from .runtime import compile_graph, ops, ov

SMOOTHINGS = (0.5, 0.6, 0.7, 0.8, 0.9, 1.0)  # how much of the channels' spread moves into the weights
TYPICAL = 0.9  # every channel gets at least the range that this share of them stay within
OUTLIERS = 8  # how many channels may bypass the int8 product
OUTLIER_GAIN = 3  # the factor by which a bypass must cut the noise, since it costs time
_ELEMENTWISE = {"Add", "Divide", "Erf", "Gelu", "Multiply", "Relu", "Tanh"}


class Grid(NamedTuple):
    """The 256 levels of each channel that enters a group of linear layers."""

    step: np.ndarray
    zero: np.ndarray  # the level that stands for 0
    mean: np.ndarray  # the channel's mean value
    outliers: np.ndarray  # the channels that bypass the int8 product
    noise: float  # the rounding error that the group's outputs should get, as a variance


def fit_grids(graph: ov.Model, batches: Iterable[list[np.ndarray]], weight_limit: int) -> list[Grid]:
    """Measure the activations on some batches, and give each group of linear layers its least noisy grid."""
    groups, outputs = _linear_layers(graph), []
    for states in (layers[0].input_value(0) for layers in groups):
        summaries = [reduce(states, [0, 1]) for reduce in (ops.reduce_min, ops.reduce_max, ops.reduce_mean)]
        outputs += [one.output(0) for one in (*summaries, ops.reduce_mean(ops.multiply(states, states), [0, 1]))]
    run = compile_graph(ov.Model(outputs, graph.get_parameters()), "f32", many_batches=False)
    seen = [run(batch).to_tuple() for batch in batches]
    grids = []
    for at, layers in enumerate(groups):
        low, high, mean, square = np.stack([batch[4 * at : 4 * at + 4] for batch in seen], axis=1)
        weights = np.hstack([_weights(layer) for layer in layers])
        variance = square.mean(0) - mean.mean(0) ** 2
        grids.append(_best_grid(low.min(0), high.max(0), mean.mean(0), variance, weights, weight_limit))
    return grids


def quantized(graph: ov.Model, grids: list[Grid], form: MatrixProducts, spared: float) -> ov.Model:
    """Copy the graph with 8-bit activations and weights, except in the noisiest `spared` share of its layers."""
    graph, most_noise = graph.clone(), np.quantile([grid.noise for grid in grids], 1 - spared)
    # For each quantised layer's output, by name: the same output still in the int8 layout, and the layer's input.
    in_form: dict[str, tuple[ov.Node, ov.Node]] = {}
    for layers, (step, zero, mean, outliers, noise) in zip(_linear_layers(graph), grids, strict=True):
        if noise > most_noise:
            continue
        states = layers[0].input_value(0).get_node()
        source, *steps = _activation(states)
        layout, before = MatrixProducts(), states
        if steps and source.get_name() in in_form:
            # Between the two layers of a feed-forward block, the states stay in the int8 layout.
            layout, (result, before) = form, in_form[source.get_name()]
            source.output(0).replace(result.output(0))
            for node in steps:
                node.validate_and_infer_types()
        levels = rounded(ops.add(ops.multiply(states, layout.by_channel(1 / step)), layout.by_channel(zero)))
        wide = layout.pick(states, outliers, len(step)) if len(outliers) else None
        if layout is not form:
            levels, wide = form.enter(levels, len(step)), form.enter(wide, len(outliers)) if len(outliers) else None
        for layer in layers:
            weights = _weights(layer).copy()
            around, weights[outliers] = weights[outliers], 0
            stretched = weights * step[:, None]
            scale = np.abs(stretched).max(0) / form.weight_limit + 1e-30
            whole = np.round(stretched / scale)
            # The bias absorbs the offsets, and corrects the weights' rounding error for the mean input.
            last, bias = _with_bias(layer)
            bias = bias + mean @ weights - (mean / step + zero) @ whole.astype(np.float64) * scale
            result = ops.add(form.product(levels, whole, scale), form.by_channel(bias))
            if len(outliers):
                result = ops.add(result, form.product(wide, around))
            left = form.leave(result, before, len(scale))
            last.output(0).replace(left.output(0))
            in_form[left.get_name()] = result, before
    graph.validate_nodes_and_infer_types()
    return graph


def _best_grid(
    low: np.ndarray, high: np.ndarray, mean: np.ndarray, variance: np.ndarray, weights: np.ndarray, weight_limit: int
) -> Grid:
    # A channel that was quiet on the probe texts need not be so on others.
    low, high = np.minimum(low, np.quantile(low, 1 - TYPICAL)), np.maximum(high, np.quantile(high, TYPICAL))
    spread = high - low + 1e-6
    power = np.square(weights).mean(1) + 1e-12
    largest = np.abs(weights)

    def grid(smoothing: float, outliers: np.ndarray) -> Grid:
        inside = ~np.isin(np.arange(len(spread)), outliers)
        step = spread**smoothing / np.sqrt(power) ** (1 - smoothing)
        step *= (spread / step)[inside].max() / 255
        weight_step = (largest * (step * inside)[:, None]).max(0) / weight_limit
        noise = (step**2 * power + np.square(weight_step).mean() * variance / step**2)[inside].sum() / 12
        return Grid(step, np.round(-255 * low / spread), mean, outliers, float(noise))

    widest = np.argsort(-spread)[: min(OUTLIERS, len(spread) // 2)]
    plain, split = (
        min((grid(smoothing, outliers) for smoothing in SMOOTHINGS), key=lambda one: one.noise)
        for outliers in (widest[:0], widest)
    )
    return split if split.noise * OUTLIER_GAIN < plain.noise else plain


def _linear_layers(graph: ov.Model) -> list[list[ov.Node]]:
    """Find the encoder's linear layers, grouped by their input. A head's input has two axes, so it stays exact."""
    groups: dict[str, list[ov.Node]] = {}
    for node in graph.get_ordered_ops():
        if node.get_type_name() == "MatMul":
            states, weight = node.input_values()
            if _is_constant(weight) and len(weight.get_partial_shape()) == 2 and len(states.get_partial_shape()) == 3:
                groups.setdefault(states.get_node().get_name(), []).append(node)
    return list(groups.values())


def _activation(node: ov.Node) -> list[ov.Node]:
    """Follow a chain of element-wise steps back from `node`. Return the node that feeds them, and then the steps."""
    inputs = [one for one in node.input_values() if not (_is_constant(one) and _constant(one).size == 1)]
    if node.get_type_name() in _ELEMENTWISE and inputs:
        paths = [_activation(one.get_node()) for one in inputs]
        if len({path[0].get_name() for path in paths}) == 1:
            return [paths[0][0], *(step for path in paths for step in path[1:]), node]
    return [node]


def _weights(layer: ov.Node) -> np.ndarray:
    """Return a linear layer's weights, [inputs, outputs]."""
    stored = _constant(layer.input_value(1))
    return stored.T if layer.get_attributes()["transpose_b"] else stored


def _with_bias(layer: ov.Node) -> tuple[ov.Node, np.ndarray | int]:
    """Return the node that ends a linear layer, and its bias."""
    reader, *others = layer.output(0).get_target_inputs()
    node = reader.get_node()
    if not others and node.get_type_name() == "Add":
        addend = node.input_value(1 - reader.get_index())
        if _is_constant(addend) and len(addend.get_partial_shape()) == 1:
            return node, _constant(addend)
    return layer, 0


def _is_constant(output: ov.Output) -> bool:
    return output.get_node().get_type_name() == "Constant"


def _constant(output: ov.Output) -> np.ndarray:
    return output.get_node().get_data()
