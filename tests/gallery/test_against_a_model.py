"""The gallery behaves like a dictionary, through any order of adding, erasing, querying and restarting."""

import itertools
from contextlib import ExitStack

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from tests.support.crops import START, embedding

from resight.client import NewCrop, Probe

MODEL = "external-32"
numbers = st.integers(0, 11)
cameras = st.sampled_from(["a", "b"])


def test_the_gallery_agrees_with_a_dictionary(serving, tmp_path):
    folders = (tmp_path / str(run) for run in itertools.count())

    class Gallery(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.stored, self.erased, self.folder, self.running = {}, set(), next(folders), ExitStack()
            self.restart()

        def teardown(self):
            self.running.close()

        @rule()
        def restart(self):
            self.running.close()
            self.client = self.running.enter_context(
                serving(data_dir=self.folder, database_url=None, model=MODEL)
            )

        @rule(keys=st.lists(st.tuples(numbers, cameras), min_size=1, max_size=8))
        def add(self, keys):
            crops = [
                NewCrop(embedding=embedding(n), camera_id=camera, timestamp=START + n) for n, camera in keys
            ]
            for key, added in zip(keys, self.client.add(crops, model=MODEL), strict=True):
                expected = (
                    "erased" if key in self.erased else "duplicate" if key in self.stored else "created"
                )
                assert added.status == expected
                assert expected == "erased" or self.stored.setdefault(key, added.id) == added.id

        @rule(camera=cameras, first=numbers, length=st.integers(0, 4))
        def erase(self, camera, first, length):
            taken = {(n, camera) for n in range(first, first + length + 1)} & self.stored.keys()
            receipt = self.client.erase(cameras=[camera], since=START + first, until=START + first + length)
            assert receipt.erased == len(taken)
            self.erased |= taken
            self.stored = {key: crop_id for key, crop_id in self.stored.items() if key not in taken}

        @rule(number=numbers, camera=cameras)
        def query(self, number, camera):
            probe = Probe(embedding=embedding(number))
            reply = self.client.query(
                probe, model=MODEL, cameras=[camera], top_k=3, metric="visual", rerank=False
            )
            nearest = sorted(
                (n for n, seen in self.stored if seen == camera),
                key=lambda n: -np.dot(embedding(n), probe.embedding),
            )
            assert [match.crop_id for match in reply.matches] == [self.stored[n, camera] for n in nearest[:3]]

        @invariant()
        def lists_what_is_stored(self):
            assert {found.id for found in self.client.crops()} == set(self.stored.values())

    quick = settings(
        max_examples=6,
        stateful_step_count=25,
        derandomize=True,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(Gallery, settings=quick)
