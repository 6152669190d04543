"""A GPU with no memory left, played by runtimes that fail as they do then."""

from contextlib import closing
from types import SimpleNamespace

import faiss
import numpy as np
import pytest
from tests.index.oracle import crowd, nearest_ids, unit
from tests.support.crops import picture
from tests.support.models import tiny_bundle

from resight.domain.columns import Filter
from resight.domain.errors import SetupError
from resight.embedding import cuda, sessions
from resight.embedding.embedder import Embedder
from resight.index import scanners
from resight.index.segmented import SegmentedIndex, Sizes


@pytest.fixture
def full_gpu(monkeypatch):
    real = sessions.Session

    def session(graph, options, providers, **more):
        if providers == [sessions.PROVIDERS["cuda"]]:
            raise RuntimeError("CUDA failure 2: out of memory")
        return real(graph, options, providers=providers, **more)

    monkeypatch.setattr(sessions, "Session", session)
    monkeypatch.setattr(cuda, "load_cuda_libraries", lambda: None)


def test_a_model_that_does_not_fit_runs_on_the_cpu_where_that_is_allowed(full_gpu, caplog):
    with closing(Embedder(tiny_bundle(), device="cuda", or_cpu=True)) as embedder:
        [vectors] = embedder.embed([embedder.cut(picture(1), ["appearance"])])

    assert np.linalg.norm(vectors["appearance"]) == pytest.approx(1, abs=0.01)
    assert embedder.device == "cpu"
    assert "runs on the CPU" in caplog.text


def test_a_model_that_does_not_fit_is_refused_where_cuda_was_asked_for(full_gpu):
    with pytest.raises(SetupError, match="out of memory"):
        Embedder(tiny_bundle(), device="cuda")


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_segments_that_do_not_fit_are_scanned_on_the_cpu(monkeypatch):
    attempts = []

    def flat_index(*_):
        attempts.append(1)
        raise RuntimeError("StandardGpuResources: alloc fail")

    resources = SimpleNamespace(setTempMemory=int, setPinnedMemory=int)
    monkeypatch.setattr(faiss, "StandardGpuResources", lambda: resources, raising=False)
    monkeypatch.setattr(faiss, "GpuIndexFlatConfig", SimpleNamespace, raising=False)
    monkeypatch.setattr(faiss, "GpuIndexFlatIP", flat_index, raising=False)
    crops, queries = crowd(6000), unit(crowd(1, seed=9).vectors.astype(np.float32))

    with closing(SegmentedIndex(64, "cuda", Sizes(sealed=1000, segment=3000, exact=0))) as index:
        index.add(crops[:3000])
        index.add(crops[3000:])
        index.settle()
        found = index.search(queries, limit=1, where=Filter())

        assert [type(segment.scanner) for segment in index._segments] == [scanners.FastScan] * 2
    assert found.ids.tolist() == list(nearest_ids(crops, queries, 1, Filter()))
    assert len(attempts) == 1


def test_under_auto_the_server_starts_on_the_cpu_and_says_so(full_gpu, start, monkeypatch):
    monkeypatch.setattr("resight.embedding.devices._obstacle_to_cuda", lambda: None)

    assert start(device="auto").health().device == "cpu"
