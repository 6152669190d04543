"""Moving the gallery to another model while it serves, and switching long-term streams on and off.

Progress is nothing but the vectors that SQL holds, so any replica carries on after a crash.
"""

import logging
from collections.abc import Callable
from contextlib import closing

from pydantic import ValidationError
from sqlalchemy import Connection

from resight.context import Context
from resight.domain.callers import SYSTEM, Caller
from resight.domain.errors import Conflict, InvalidInput, SetupError
from resight.embedding.bundle import Bundle, StreamName
from resight.embedding.embedder import Embedder
from resight.gallery.filling import fill, unfilled
from resight.gallery.removal import Removal
from resight.schemas.admin import ModelBundle, NewReindex, Reindex
from resight.schemas.fields import details_of, invalid
from resight.store.changes import change_state, erasing_for, read_state, record_rewrite
from resight.store.crops import Condition, count_crops, matching
from resight.store.models import StoredModel, delete_network, network_keys, read_model, unused_networks
from resight.store.tables import crops
from resight.store.vectors import delete_some_vectors, lacks_vector
from resight.sync.follower import Loaded, View
from resight.sync.models import is_same_model, store_model
from resight.sync.topology import Publish

logger = logging.getLogger(__name__)


class Reindexing:
    def __init__(self, context: Context, removal: Removal, refit: Callable[[View], Publish]) -> None:
        """`refit` fits the site to the target of a move."""
        self._refit = refit
        self._context = context
        self._removal = removal
        self._filled_through: dict[int, int] = {}

    def start(self, caller: Caller, request: NewReindex) -> Reindex:
        """Begin or resume a move. Naming the gallery's own model calls off the one under way."""
        bundle = self._checked_bundle(request)

        def write(connection: Connection) -> None:
            state = read_state(connection)
            target = None
            if not is_same_model(read_model(connection, state.model_key), bundle):
                target = read_model(connection, state.next_model_key) if state.next_model_key else None
                if target is None or not is_same_model(target, bundle):
                    target = store_model(connection, bundle)
                stranded = count_crops(connection, _stranded(target))
                if stranded and not request.erase_without_image:
                    raise Conflict(
                        f"{stranded} crops have no image, so {bundle.id} cannot embed them. Nothing was changed. "
                        "To go on without them, ask for --erase-without-image."
                    )
            erase = request.erase_without_image
            change_state(connection, next_model_key=target and target.key, erase_without_image=erase)
            self._context.audit.record(caller, "start_reindex", model=bundle.id, erase_without_image=erase)

        self._context.writer.run(write)
        return self.status()

    def call_off(self, caller: Caller) -> Reindex:
        """Stay with the current model, and drop what was embedded for another."""

        def write(connection: Connection) -> None:
            change_state(connection, next_model_key=None, erase_without_image=False)
            self._context.audit.record(caller, "call_off_reindex")

        self._context.writer.run(write)
        return self.status()

    def status(self) -> Reindex:
        view = self._context.follower.catch_up()
        model = view.next_model or view.model
        with self._context.database.read() as connection:
            return Reindex(
                model=view.model.embedder.model.id,
                target=view.next_model.embedder.model.id if view.next_model else None,
                crops=count_crops(connection, matching()),
                remaining=count_crops(connection, unfilled(model, model.embedder.streams)),
                without_image=count_crops(connection, _stranded(model)),
                erase_without_image=view.state.erase_without_image,
            )

    def bundle(self, caller: Caller) -> ModelBundle:
        """Audited, because learnt weights derive from people's pictures."""
        model = self._context.follower.catch_up().model.embedder.model
        if not isinstance(model, Bundle):
            raise Conflict(f"This gallery uses {model.id}, and has no network.")
        self._context.audit.record(caller, "download_model", model=model.id)
        return ModelBundle(manifest=model.manifest.model_dump(), graphs={**model.graphs})

    def forget_heads(self, caller: Caller) -> int:
        """Delete every head embedding and return how many there were."""
        if self._context.settings.long_term:
            raise Conflict("Long-term mode would embed the heads again. Restart without --long-term first.")
        self._context.audit.record(caller, "forget_heads")
        with self._context.database.read() as connection:
            keys = network_keys(connection, "head")
        count = 0
        for key in keys:
            while deleted := self._delete_some(key):
                count += deleted
        self._removal.scrub()
        return count

    def work(self) -> None:
        """The background job: fill in missing vectors, switch when the target has all, drop the old ones."""
        while not self._context.jobs.stopping.is_set():
            view = self._context.follower.catch_up()
            extra: list[StreamName] = [name for name in view.model.embedder.streams if name != "appearance"]
            if self._fill(view.model, extra):
                continue
            if target := view.next_model:
                if self._fill(target, target.embedder.streams):
                    continue
                self._switch(target, erase=view.state.erase_without_image)
            if not self._drop_unused():
                return

    def _checked_bundle(self, request: NewReindex) -> Bundle:
        try:
            bundle = Bundle.from_parts(request.manifest, request.graphs)
            # Every replica is about to load it, so find out now whether it runs.
            with closing(Embedder(bundle, long_term=self._context.settings.long_term)):
                return bundle
        except ValidationError as error:
            raise invalid(details_of(error.errors())) from error
        except SetupError as error:
            raise InvalidInput(str(error)) from error

    def _fill(self, model: Loaded, streams: list[StreamName]) -> bool:
        reached = (
            fill(self._context, model, streams, self._filled_through.get(model.key, 0)) if streams else None
        )
        if reached:
            self._filled_through[model.key] = reached
        return bool(reached)

    def _switch(self, target: Loaded, *, erase: bool) -> None:
        """Since the move began, ingest has embedded with both models, so only crops without an image can lag."""
        if erase:
            # The move may be called off between two chunks.
            doomed = _stranded(target) & erasing_for(target.key)
            if sum(map(len, self._removal.crops(SYSTEM, "erase", doomed, reason="No image to re-embed"))):
                self._removal.scrub()
        # Checked first outside the writer, which a blocked move would otherwise hold up on every round.
        with self._context.database.read() as connection:
            checked_through = read_state(connection).sequence
            if count_crops(connection, lacks_vector(target.networks["appearance"])):
                return
        # What a cosine means changes with the network, so its fit comes into use in the same transaction.
        view = self._context.follower.catch_up()
        if view.state.next_model_key != target.key:
            return
        publish = self._refit(view)

        def write(connection: Connection) -> None:
            since = (crops.c.id > checked_through) & lacks_vector(target.networks["appearance"])
            ready = read_state(connection).next_model_key == target.key and not count_crops(connection, since)
            if ready and publish(connection):
                change_state(connection, model_key=target.key, next_model_key=None, erase_without_image=False)
                self._context.audit.record(SYSTEM, "switch_model", model=target.embedder.model.id)
                logger.info("Switched to %s", target.embedder.model.id)

        self._context.writer.run(write)

    def _drop_unused(self) -> bool:
        """Delete some vectors of a network that no model uses. Say whether there may be more."""
        with self._context.database.read() as connection:
            if not unused_networks(connection, _models_in_use(connection)):
                return False

        def write(connection: Connection) -> None:
            in_use = _models_in_use(connection)
            for key in unused_networks(connection, in_use)[:1]:
                if not delete_some_vectors(connection, key):
                    delete_network(connection, key, keep_models=in_use)

        self._context.writer.run(write)
        return True

    def _delete_some(self, network_key: int) -> int:
        def write(connection: Connection) -> int:
            if ids := delete_some_vectors(connection, network_key):
                connection.execute(
                    crops.update().where(crops.c.id.in_(ids)).values(head_source=None, head_quality=None)
                )
                record_rewrite(connection, ids, network_key)
            return len(ids)

        return self._context.writer.run(write)


def _stranded(model: StoredModel | Loaded) -> Condition:
    return crops.c.media_type.is_(None) & lacks_vector(model.networks["appearance"])


def _models_in_use(connection: Connection) -> list[int]:
    state = read_state(connection)
    return [key for key in (state.model_key, state.next_model_key) if key]
