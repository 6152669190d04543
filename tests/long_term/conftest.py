import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper


@pytest.fixture(scope="session")
def detector_folder(tmp_path_factory):
    """A graph with YuNet's interface, fixed at 640 x 640 as YuNet is, to which a pure red cell is a face."""
    nodes, outputs, constants = [], [], {}
    for stride in (8, 16, 32):
        redness = np.zeros((1, 3, stride, stride))
        redness[0] = np.array([-1, -1, 1])[:, None, None] / (255 * stride**2) * (stride == 32)
        heads = {
            "cls": (redness, [0]),
            "obj": (0 * redness, [1]),
            "bbox": (np.zeros((4, 3, stride, stride)), [0.5, 0.5, 0, 0]),
        }
        for kind, (weight, bias) in heads.items():
            name = f"{kind}_{stride}"
            constants |= {f"{name}w": np.float32(weight), f"{name}b": np.float32(bias)}
            constants[f"{name}s"] = np.array([1, -1, len(bias)])
            nodes += [
                helper.make_node(
                    "Conv", ["input", f"{name}w", f"{name}b"], [f"{name}c"], strides=[stride] * 2
                ),
                helper.make_node("Transpose", [f"{name}c"], [f"{name}t"], perm=[0, 2, 3, 1]),
                helper.make_node("Reshape", [f"{name}t", f"{name}s"], [name]),
            ]
            outputs.append(
                helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, (640 // stride) ** 2, len(bias)])
            )
    pixels = helper.make_tensor_value_info("input", TensorProto.FLOAT, [1, 3, 640, 640])
    weights = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "red", [pixels], outputs, weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    folder = tmp_path_factory.mktemp("detector")
    (folder / "red.onnx").write_bytes(model.SerializeToString())
    (folder / "red_int8.onnx").write_bytes(b"never chosen")
    return folder
