import pytest
import torch
from tests.training.figures import TINY, write_manifest

from resight.evaluation.layouts import load_dataset
from resight_training.export import export_runs
from resight_training.training import train


@pytest.fixture(autouse=True, scope="session")
def one_thread():
    """Test workers share the cores, and torch's own threads would fight them."""
    torch.set_num_threads(1)


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    return write_manifest(tmp_path_factory.mktemp("labelled"), train=range(48), test=range(100, 130))


@pytest.fixture(scope="session")
def dataset(labelled):
    return load_dataset(labelled)


@pytest.fixture(scope="session")
def trained(dataset, tmp_path_factory):
    """`trained(name)` trains a tiny version of a preset, once, and returns its folder."""
    root = tmp_path_factory.mktemp("runs")

    def folder_of(name):
        teacher = {"appearance": "teacher", "head": "head-teacher", "body": "body-teacher"}.get(name)
        teachers = [folder_of(teacher)] if teacher else []
        train(TINY[name], dataset, root / name, torch.device("cpu"), teachers=teachers)
        return root / name

    return folder_of


@pytest.fixture(scope="session")
def student_bundle(trained, tmp_path_factory):
    runs = {stream: trained(stream) for stream in ("appearance", "head", "body")}
    export_runs(runs, "students").write(folder := tmp_path_factory.mktemp("students"))
    return folder
