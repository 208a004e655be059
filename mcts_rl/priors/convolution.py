"""The convolutional network in compiled code, with one byte for each weight and activation.

`modules.Convolutional` defines it. Here a board is one line of points, with a spare point after
each row, so that a neighbour always lies at the same offset. Four channels share each word. Sums of
floats are in steps of an activation, and recent answers are kept by a hash of their position.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mcts_rl.compile.byte_products import OUTPUTS, POINTS, sum_tile
from mcts_rl.compile.jit import Array, aligned_zeros, as_int64, inlined, kernel, outlined
from mcts_rl.compile.pinning import loader
from mcts_rl.compile.vectors import as_float32, as_int32, clipped, store, vector_loader
from mcts_rl.priors.network_file import HIDDEN, LEAD_UNITS, STEPS, NetworkPrior
from mcts_rl.priors.planes import PLANES, PlaneReader, key_of, no_reader, read_planes

_KEPT = 1024  # answers
_REPLACE, _ADD, _BYPASS = range(3)  # what a layer does with the trunk

_load = vector_loader(16)


class Convolution(NamedTuple):
    """For C channels on a line of N points, which with its margins is L long."""

    reader: PlaneReader
    blocks: int
    weights: Array  # int32, flat: for each layer, [C / OUTPUTS, inputs / 4, taps, OUTPUTS]
    scales: Array  # float32 [layers, C]
    biases: Array  # float32 [layers, C]
    pooling: Array  # float32 [C, C], from the means to the bias of the middle block
    hidden: Array  # float32 [C + 1, HIDDEN], whose last row is the bias
    outputs: Array  # float32 [HIDDEN + 1, 3]
    offsets: Array  # int32 [C / 4 * 9], from a point to the words round it
    centres: Array  # int32 [C / 4], to its own
    points: Array  # int32 [cells]
    limits: Array  # float32 [N]: the largest activation, which off the board is 0
    margin: int
    # Working space.
    row: Array  # int16, the input
    words: Array  # int32, flat [2, C / 4, L]: activations, which the layers write in turn
    trunk: Array  # float32, flat [C, N]
    sums: Array  # int32, of a tile
    bias: Array  # float32 [C]
    means: Array  # float32 [C]
    units: Array  # float32 [HIDDEN + 3]
    keys: Array  # int64 [_KEPT]
    answers: Array  # float32 [_KEPT, cells + 2]: the logits, then the value


def _quantised(weight: Array) -> tuple[Array, Array]:
    """The words and the scales of float [outputs, inputs, 3, 3], or [outputs, inputs, 1, 1]."""
    weight = np.pad(weight, [(0, -len(weight) % OUTPUTS), *[(0, 0)] * 3])
    scales = np.abs(weight).max(axis=(1, 2, 3)) / 127 + 1e-20
    levels = np.rint(weight / scales[:, None, None, None]).astype(np.int8)
    levels = levels.reshape(len(weight) // OUTPUTS, OUTPUTS, weight.shape[1] // 4, 4, -1)
    return levels.transpose(0, 2, 4, 1, 3).ravel().view(np.int32), scales


def lay_out(prior: NetworkPrior, reader: PlaneReader) -> Convolution:
    blocks, channels = prior.architecture.sizes
    _, rows, columns = prior.architecture.observation
    tensors = prior.tensors
    stride = columns + 1
    names = [f"layers.{layer}" for layer in range(2 * blocks + 1)]
    head = tensors["cells.weight"][:1]
    words, scales = zip(
        *map(_quantised, [tensors[f"{x}.weight"] for x in names] + [head]), strict=True
    )
    biases = [tensors[f"{name}.bias"] for name in names] + [tensors["cells.bias"][:1]]

    def table(parts: Sequence[Array]) -> Array:
        return np.array([np.pad(part, (0, channels - len(part))) for part in parts], np.float32)

    def dense(name: str) -> Array:
        return np.vstack([tensors[f"{name}.weight"].T, tensors[f"{name}.bias"]]).copy(order="C")

    line = -(-(rows * stride - 1) // POINTS) * POINTS
    margin = -(-(stride + 1) // 16) * 16
    points = (np.arange(rows)[:, None] * stride + np.arange(columns)).ravel().astype(np.int32)
    centres = np.arange(channels // 4, dtype=np.int32) * (line + 2 * margin)
    taps = (np.arange(-1, 2)[:, None] * stride + np.arange(-1, 2)).ravel()
    limits = aligned_zeros(line, np.float32)
    limits[points] = 127
    return with_own_space(
        _no_convolution()._replace(
            reader=reader,
            blocks=blocks,
            weights=np.concatenate(words),
            scales=table(scales),
            biases=table(biases) * np.float32(STEPS),
            pooling=tensors["pooling.weight"].T.copy() * np.float32(STEPS),
            hidden=dense("hidden"),
            outputs=dense("outputs"),
            offsets=(centres[:, None] + taps).ravel().astype(np.int32),
            centres=centres,
            points=points,
            limits=limits,
            margin=margin,
        )
    )


def with_own_space(network: Convolution) -> Convolution:
    """The same weights, for another thread."""
    channels, line, cells = len(network.pooling), len(network.limits), len(network.points)
    return network._replace(
        reader=network.reader._replace(cells=aligned_zeros(cells + 1, np.int32)),
        row=aligned_zeros(cells + 2, np.int16),
        words=aligned_zeros(channels // 2 * (line + 2 * network.margin), np.int32),
        trunk=aligned_zeros(channels * line, np.float32),
        sums=aligned_zeros(OUTPUTS * POINTS, np.int32),
        bias=aligned_zeros(channels, np.float32),
        means=aligned_zeros(channels, np.float32),
        units=aligned_zeros(HIDDEN + 3, np.float32),
        keys=aligned_zeros(_KEPT, np.int64),
        answers=np.zeros((_KEPT, cells + 2), np.float32),
    )


def _no_convolution() -> Convolution:
    words = np.zeros(0, np.int32)
    floats = np.zeros(0, np.float32)
    table = np.zeros((0, 0), "f4")
    fixed = no_reader(), 0, words, *[table] * 5, *[words] * 3, floats, 0
    spaces = np.zeros(0, np.int16), words, floats, words, *[floats] * 3, np.zeros(0, np.int64)
    return Convolution(*fixed, *spaces, table)  # type: ignore[arg-type,call-arg]


@inlined
def _convolve(own: Convolution, layer: int, first: int, groups: int, use: int) -> None:
    """Apply the layer whose weights start at `first`, to so many `groups` of four channels."""
    line, half, count = len(own.limits), len(own.words) // 2, 9 * groups
    source, target = own.margin + half * (layer & 1), own.margin + half * (~layer & 1)
    for start in range(0, line, POINTS):
        for channel in range(0, len(own.bias), OUTPUTS):
            weights = first + channel * count
            sum_tile(own.words, source + start, own.offsets, count, own.weights, weights, own.sums)
            for part in range(0, POINTS, 16):
                limits = _load(own.limits, start + part)
                for four in range(0, OUTPUTS, 4):
                    word = _load(own.sums, 0) * 0
                    for byte in range(4):
                        output = channel + four + byte
                        sums = as_float32(_load(own.sums, POINTS * (four + byte) + part))
                        sums = sums * own.scales[layer, output] + own.bias[output]
                        place = output * line + start + part
                        if use == _ADD:
                            sums = sums + _load(own.trunk, place)
                        if use != _BYPASS:
                            store(own.trunk, place, sums)
                        word = word | as_int32(clipped(sums + 0.5, limits)) * (1 << 8 * byte)
                    store(
                        own.words, target + own.centres[(channel + four) >> 2] + start + part, word
                    )


@inlined
def _pool(own: Convolution) -> None:
    """The mean of each channel of the trunk's activations. Two sums share each integer."""
    scale = 1 / (STEPS * len(own.points))
    for group in range(len(own.centres)):
        start, even, odd = len(own.words) // 2 + own.margin + own.centres[group], 0, 0
        for point in range(start, start + len(own.limits)):
            even += own.words[point] & 0x00FF00FF
            odd += own.words[point] >> 8 & 0x00FF00FF
        for byte, total in enumerate((even & 0xFFFF, odd & 0xFFFF, even >> 16, odd >> 16)):
            own.means[4 * group + byte] = total * scale


@outlined
def _add_product(inputs: Array, matrix: Array, sums: Array) -> None:
    for row in range(len(inputs)):
        amount = inputs[row]
        for column in range(matrix.shape[1]):
            sums[column] += amount * matrix[row, column]


@outlined
def _apply(own: Convolution, row: Array, answer: Array) -> None:
    """Write the logits of the `row`, in its order, and then its value."""
    cells, channels, first = len(own.points), len(own.bias), 0
    for group in range(PLANES // 4):
        for cell in range(cells):
            word = (as_int64(row[cell]) >> 4 * group & 15) * 0x00204081 & 0x01010101
            own.words[own.margin + own.centres[group] + own.points[cell]] = word * STEPS
    for layer in range(2 * own.blocks + 1):
        for channel in range(channels):
            own.bias[channel] = own.biases[layer, channel]
        if layer == own.blocks | 1:
            _pool(own)
            _add_product(own.means, own.pooling, own.bias)
        groups = channels // 4 if layer else PLANES // 4
        _convolve(own, layer, first, groups, _REPLACE if layer == 0 else _ADD + (layer & 1))
        first += 9 * groups * channels

    last, cell, source = 2 * own.blocks + 1, 0, len(own.words) // 2 + own.margin
    for start in range(0, len(own.limits), POINTS):
        sum_tile(
            own.words, source + start, own.centres, channels // 4, own.weights, first, own.sums
        )
        while cell < cells and own.points[cell] < start + POINTS:
            total = own.sums[own.points[cell] - start] * own.scales[last, 0] + own.biases[last, 0]
            answer[cell], cell = total / STEPS, cell + 1

    _pool(own)
    units, outputs = own.units[:HIDDEN], own.units[HIDDEN:]
    for unit in range(HIDDEN):
        units[unit] = own.hidden[channels, unit]
    _add_product(own.means, own.hidden, units)
    for unit in range(HIDDEN):
        units[unit] = max(units[unit], 0)
    for unit in range(3):
        outputs[unit] = own.outputs[HIDDEN, unit]
    _add_product(units, own.outputs, outputs)
    lead = outputs[1] - row[cells + 1] / 2 * LEAD_UNITS / cells
    certainty = max(outputs[2], 0) + math.log1p(math.exp(-abs(outputs[2])))
    answer[cells], answer[cells + 1] = outputs[0], math.tanh(lead * certainty)


_convolution_at = loader(_no_convolution())


@kernel
def judge_planes(
    address: int, memory: Array, player: int, legal: Array, count: int, logits: Array
) -> float:
    """Write each action's logit and return the mover's value, by the network at `address`."""
    own = _convolution_at(address)
    key = key_of(own.reader, memory, legal, count)
    slot = key >> 1 & (_KEPT - 1)
    answer = own.answers[slot]
    if own.keys[slot] != key:
        read_planes(own.reader, memory, player, legal, count, own.row)
        _apply(own, own.row, answer)
        own.keys[slot] = key
    for place in range(len(answer) - 1):
        logits[own.reader.views[player, place]] = answer[place]
    return np.float64(answer[len(answer) - 1])


@kernel
def judge_rows(network: Convolution, rows: Array, answers: Array) -> None:
    for index in range(len(rows)):
        _apply(network, rows[index], answers[index])
