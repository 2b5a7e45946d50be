"""Rewrites a graph for ONNX Runtime, with the encoder's linear layers and its word embeddings in int8.

The runtime's own quantizer takes one scale for all of a batch's activations, so that a score moves with the other pairs
in its batch. Here each token has its own scale, which is also more exact.

A few activations are fifty times the others, and would take all of a token's range. So blocks of them are first rotated
by a Hadamard matrix, and the weights with them, which leaves the product as it is (QuaRot, Ashkboos et al. 2024).
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnxscript import ir
from scipy.linalg import hadamard

from matchwise.models.tracing import Traced

_RUNTIME = "com.microsoft"
_LARGEST = 127
# Weights have 7 bits, since a CPU without VNNI would overflow on 8.
_LARGEST_WEIGHT = 63
# The runtime's fast kernels take activations without a sign.
_ZERO = np.uint8(128)
_LEAST_SCALE = np.float32(1e-12)
# Larger blocks cost more, and were no more exact.
_BLOCK = 16


def quantize(traced: Traced) -> None:
    """Changes the graph in place."""
    graph = traced.model.graph
    graph.opset_imports[_RUNTIME] = 1
    rewriter = _Rewriter(graph)
    for node in traced.products:
        rewriter.replace(node, rewriter.product(*node.inputs))
    for node in traced.lookups:
        rewriter.replace(node, rewriter.lookup(*node.inputs))
    ir.passes.common.RemoveUnusedNodesPass()(traced.model)


class _Rewriter:
    def __init__(self, graph: Any) -> None:
        self._graph, self._waiting = graph, list[Any]()
        # Queries, keys and values read the same states, and ALBERT's layers have the same weights.
        self._made: dict[Any, tuple[Any, Any]] = {}
        self._last_axis, self._zero = self._constant(np.array([-1])), self._constant(_ZERO)
        self._step, self._least = self._constant(np.float32(1 / _LARGEST)), self._constant(_LEAST_SCALE)

    def product(self, states: Any, weights: Any) -> Any:
        matrix = weights.const_value.numpy()
        size = math.gcd(len(matrix), _BLOCK)
        rotation = (hadamard(size) / math.sqrt(size)).astype(np.float32)
        if states not in self._made:
            self._made[states] = self._tokens(states, rotation)
        if weights not in self._made:
            rotated = (rotation @ matrix.reshape(-1, size, matrix.shape[1])).reshape(matrix.shape)
            whole, scales = _rounded(rotated, 0, _LARGEST_WEIGHT)
            self._made[weights] = self._constant(whole), self._constant(scales[0])
        (tokens, peaks), (columns, scales) = self._made[states], self._made[weights]
        found = self._node("MatMulIntegerToFloat", tokens, columns, self._step, scales, self._zero, domain=_RUNTIME)
        return self._node("Mul", found, peaks)

    def lookup(self, table: Any, ids: Any) -> Any:
        if table not in self._made:
            whole, scales = _rounded(table.const_value.numpy(), 1, _LARGEST)
            self._made[table] = self._constant(whole), self._constant(scales)
        rows, scales = (self._node("Gather", part, ids) for part in self._made[table])
        return self._node("Mul", self._node("Cast", rows, to=int(ir.DataType.FLOAT)), scales)

    def replace(self, node: Any, value: Any) -> None:
        ir.convenience.replace_nodes_and_values(self._graph, node, [node], self._waiting, node.outputs, [value])
        self._waiting = []

    def _tokens(self, states: Any, rotation: NDArray[np.float32]) -> tuple[Any, Any]:
        """The states in int8, and each token's largest."""
        blocks = self._node("Reshape", states, self._constant(np.array([-1, len(rotation)])))
        states = self._node(
            "Reshape", self._node("MatMul", blocks, self._constant(rotation)), self._node("Shape", states)
        )
        peaks = self._node("Max", self._node("ReduceMax", self._node("Abs", states), self._last_axis), self._least)
        return self._node("QuantizeLinear", self._node("Div", states, peaks), self._step, self._zero), peaks

    def _node(self, operator: str, *inputs: Any, domain: str = "", **attributes: Any) -> Any:
        self._waiting.append(node := ir.node(operator, inputs, attributes, domain=domain))
        return node.outputs[0]

    def _constant(self, values: Any) -> Any:
        value = ir.val(f"int8_{len(self._graph.initializers)}", const_value=ir.tensor(np.asarray(values)))
        self._graph.register_initializer(value)
        return value


def _rounded(weights: NDArray[np.float32], axis: int, largest: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    scales = np.maximum(np.abs(weights).max(axis=axis, keepdims=True) / largest, _LEAST_SCALE)
    return np.rint(weights / scales).astype(np.int8, order="C"), scales
