from contextlib import closing

import pytest


@pytest.fixture(scope="session")
def milvus_server(tmp_path_factory):
    from tests.support.milvus import MilvusLite

    with closing(MilvusLite(tmp_path_factory.mktemp("milvus"))) as server:
        yield server
