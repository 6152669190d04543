import onnx
import pytest
from onnx.helper import make_node
from tests.support.crops import add
from tests.support.models import tiny_bundle

from resight.domain.errors import InvalidInput, SetupError


def changed(change):
    model = onnx.load_from_string(tiny_bundle().graphs["appearance"])
    change(model.graph)
    return tiny_bundle().with_appearance(model.SerializeToString(), name="odd", training_data="None")


def only_four(graph):
    graph.input[0].type.tensor_type.shape.dim[0].dim_value = 4


def summing_its_batch(graph):
    graph.node[-1].input[0] = "mixed"
    graph.node.insert(-1, make_node("Constant", [], ["axis"], value_int=0))
    graph.node.insert(-1, make_node("CumSum", ["projected", "axis"], ["mixed"]))


@pytest.mark.parametrize(("change", "message"), [(only_four, "n = 1"), (summing_its_batch, "differently")])
def test_a_graph_that_goes_wrong_at_some_batch_size_is_refused_at_start_and_by_reindex(
    start, tmp_path, change, message
):
    changed(change).write(tmp_path / "odd")

    with pytest.raises(SetupError, match=message):
        start(model=str(tmp_path / "odd"))
    client = start()
    with pytest.raises(InvalidInput, match=message):
        client.start_reindex(changed(change))
    assert len(add(client, [1])) == 1
