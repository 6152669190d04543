import pytest
from tests.support.site import MODEL, store_footage


@pytest.fixture
def empty(start):
    return start(model=MODEL)


@pytest.fixture
def fitted(empty):
    """A client of a gallery of four cameras whose topology was learned without labels."""
    store_footage(empty)
    empty.fit_topology()
    return empty
