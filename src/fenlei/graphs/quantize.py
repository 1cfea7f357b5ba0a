"""An encoder's matrix products in int8, without letting a text's neighbours sway its answer.

ONNX Runtime's dynamic quantisation takes one scale from the whole batch. Here each token has its
own, which also spares ordinary tokens the range of BERT's few extreme ones.
"""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

# Seven bits, since processors without VNNI overflow when adding products of full bytes.
_WEIGHT_RANGE = 63
_CONSTANTS = {
    "int8.one": np.float32(1),
    "int8.zero": np.uint8(128),
    "int8.step": np.float32(1 / 127),
    "int8.tiny": np.float32(1e-12),
}


def quantize_encoder(graph_bytes: bytes) -> bytes:
    model = onnx.load_from_string(graph_bytes)
    graph = model.graph
    matrices = {tensor.name: tensor for tensor in graph.initializer if len(tensor.dims) == 2}
    added = {name: np.array(value) for name, value in _CONSTANTS.items()}
    nodes: list[onnx.NodeProto] = []
    quantized: set[str] = set()
    for node in graph.node:
        is_linear = node.op_type == "MatMul" and node.input[1] in matrices
        if not (is_linear and node.name.startswith("/embedder/")):
            nodes.append(node)
            continue
        (states, name), output = node.input, node.output[0]
        weights = numpy_helper.to_array(matrices[name])
        scale = added[f"{name}.scale"] = np.abs(weights).max(axis=0) / _WEIGHT_RANGE + 1e-12
        added[f"{name}.int8"] = np.rint(weights / scale).astype(np.int8)
        if states not in quantized:  # queries, keys and values share their input
            quantized.add(states)
            nodes += _quantize_tokens(states)
        nodes += [
            helper.make_node(
                "MatMulInteger", [f"{states}.int8", f"{name}.int8", "int8.zero"], [f"{output}.sum"]
            ),
            helper.make_node("Cast", [f"{output}.sum"], [f"{output}.float"], to=TensorProto.FLOAT),
            helper.make_node("Mul", [f"{output}.float", f"{name}.scale"], [f"{output}.columns"]),
            helper.make_node("Mul", [f"{output}.columns", f"{states}.scale"], [output]),
        ]
    used = {name for node in nodes for name in node.input}
    tensors = [*graph.initializer, *(numpy_helper.from_array(v, name) for name, v in added.items())]
    kept = [tensor for tensor in tensors if tensor.name in used]
    rebuilt = helper.make_graph(nodes, graph.name, graph.input, graph.output, kept)
    return helper.make_model(
        rebuilt, opset_imports=model.opset_import, ir_version=model.ir_version
    ).SerializeToString()


def _quantize_tokens(states: str) -> list[onnx.NodeProto]:
    return [
        helper.make_node("Abs", [states], [f"{states}.abs"]),
        helper.make_node("ReduceMax", [f"{states}.abs"], [f"{states}.max"], axes=[-1]),
        helper.make_node("Add", [f"{states}.max", "int8.tiny"], [f"{states}.range"]),
        helper.make_node("Mul", [f"{states}.range", "int8.step"], [f"{states}.scale"]),
        helper.make_node("Div", [states, f"{states}.scale"], [f"{states}.scaled"]),
        helper.make_node(
            "QuantizeLinear", [f"{states}.scaled", "int8.one", "int8.zero"], [f"{states}.int8"]
        ),
    ]
