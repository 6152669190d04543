"""Fitting the topology, on request and in the background, and putting each fit in use."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from sqlalchemy import Connection

from resight.context import Context
from resight.domain.callers import SYSTEM, Caller
from resight.domain.errors import Unavailable
from resight.domain.times import now, to_micros
from resight.ranking.fit.site import fit_site
from resight.ranking.site import FORMAT
from resight.store.activity import count_after
from resight.store.changes import read_state
from resight.store.topology import Basis, DeclaredRoute, Label, insert_fit, replace_declared, replace_labels
from resight.sync.follower import View
from resight.sync.topology import Publish
from resight.topology.inputs import Inputs, current_basis
from resight.topology.sampling import sample_stretches

logger = logging.getLogger(__name__)

_ATTEMPTS = 4
_FEWEST_CROPS = 20
_CHANGED_SHARE = 0.1
_LONGEST_WAIT_US = 3600 * 10**6
_REST_FACTOR = 20
"""Background fits rest this many times as long as they worked, so that they never crowd out requests."""


class Learning:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._fitting = threading.Lock()
        self._rest_until = time.monotonic() + context.settings.refit_seconds

    def fit(
        self, caller: Caller, labels: list[Label] | None = None, declared: list[DeclaredRoute] | None = None
    ) -> None:
        """Return once a new fit is in use. New evidence is stored with that fit, or not at all."""

        def store_evidence(connection: Connection, version: int) -> None:
            if labels is not None:
                replace_labels(connection, labels)
            if declared is not None:
                replace_declared(connection, declared)
            counts = {
                name: len(rows)
                for name, rows in (("sightings", labels), ("travel_times", declared))
                if rows is not None
            }
            self._context.audit.record(caller, "fit_topology", None, topology_version=str(version), **counts)

        with self._fitting:
            for _ in range(_ATTEMPTS):
                publish = self._make_fit(self._context.follower.catch_up(), labels, declared, store_evidence)
                if self._context.writer.run(publish):
                    return
        raise Unavailable("The topology kept changing during the fit. Retry shortly.")

    def fit_for_target(self, view: View) -> Publish:
        """Fit to the target of a re-index that has all its vectors. A gallery that has no fit gets none."""
        if view.topology.basis is None:
            return lambda _: True
        assert view.next_model is not None and view.next_index is not None
        with self._fitting:
            return self._make_fit(
                replace(view, model=view.next_model, indexes={"appearance": view.next_index})
            )

    def keep_up(self) -> None:
        """Fit again if the gallery, the reviews or the model have changed enough."""
        if (started := time.monotonic()) >= self._rest_until and self._is_due(
            self._context.follower.catch_up()
        ):
            self.fit(SYSTEM)
            took = time.monotonic() - started
            self._rest_until = time.monotonic() + _REST_FACTOR * took
            logger.info("Fitted the topology in %.1f s", took)

    def renew_old_format(self) -> None:
        """Replace a fit from an earlier release, which gives travel times but no probabilities."""
        if (basis := self._context.follower.catch_up().topology.basis) and basis.format < FORMAT:
            self.fit(SYSTEM)

    def _make_fit(
        self,
        view: View,
        labels: list[Label] | None = None,
        declared: list[DeclaredRoute] | None = None,
        also: Callable[[Connection, int], None] = lambda *_: None,
    ) -> Publish:
        with self._context.database.read() as connection:
            inputs, basis = Inputs.read(connection), current_basis(connection, view)
        inputs = replace(
            inputs,
            labels=inputs.labels if labels is None else labels,
            declared=inputs.declared if declared is None else declared,
        )
        index = view.indexes["appearance"]
        stretches = sample_stretches(self._context.database, index, basis.crop_count)
        data = fit_site(stretches, inputs.knowledge(index)).to_bytes()
        return partial(_publish, view=view, basis=basis, data=data, also=also)

    def _is_due(self, view: View) -> bool:
        fitted = view.topology
        with self._context.database.read() as connection:
            basis = current_basis(connection, view)
            if fitted.basis is None or fitted.fitted_us is None:
                return basis.crop_count >= _FEWEST_CROPS or view.state.topology_version != 0
            old = fitted.basis
            added = count_after(connection, old.last_crop_id)
        if (old.network_key, old.reviews_digest) != (basis.network_key, basis.reviews_digest):
            return True
        changed = added + abs(old.crop_count + added - basis.crop_count)
        if to_micros(now()) - fitted.fitted_us > _LONGEST_WAIT_US:
            return changed > 0
        return changed > _CHANGED_SHARE * old.crop_count


def _publish(
    connection: Connection, view: View, basis: Basis, data: bytes, also: Callable[[Connection, int], None]
) -> bool:
    """Refuse a fit that another change overtook, since it would bring back the evidence from before."""
    state = read_state(connection)
    if (state.topology_version, state.model_key) != (view.state.topology_version, view.state.model_key):
        return False
    also(connection, insert_fit(connection, basis, data))
    return True
