"""Moving models between bundles and SQL."""

from sqlalchemy import Connection

from resight.domain.errors import SetupError
from resight.embedding.bundle import Bundle, External, Manifest, Model, find_model
from resight.embedding.provenance import provenance_of
from resight.store.changes import change_state, create_state, has_state, read_state
from resight.store.crops import matching, page_crops
from resight.store.models import StoredModel, read_graph, read_model, save_model


def store_model(connection: Connection, model: Model) -> StoredModel:
    if isinstance(model, External):
        return save_model(connection, model.id, None, {"appearance": (model.id, None)})
    streams: dict[str, tuple[str, bytes | None]] = {
        name: (f"{name} {stream.region} {stream.height}x{stream.width} {stream.sha256}", model.graphs[name])
        for name, stream in model.manifest.streams.items()
    }
    return save_model(connection, model.id, model.manifest.model_dump_json(), streams)


def load_model(connection: Connection, stored: StoredModel) -> Model:
    if stored.manifest is None:
        return find_model(stored.model_id)
    manifest = Manifest.model_validate_json(stored.manifest)
    return Bundle(
        manifest, {name: read_graph(connection, stored.networks[name]) for name in manifest.streams}
    )


def is_same_model(stored: StoredModel, model: Model) -> bool:
    if stored.manifest is None or isinstance(model, External):
        return stored.model_id == model.id
    return Manifest.model_validate_json(stored.manifest).streams == model.manifest.streams


def is_wanted(connection: Connection, model: Model, reference: str | None) -> bool:
    """Say whether to adopt it. A new gallery does, and an empty one if it was named. One with crops keeps its own."""
    if not has_state(connection):
        return True
    own = read_model(connection, read_state(connection).model_key)
    if reference is None or is_same_model(own, model):
        return False
    if page_crops(connection, matching(), limit=1):
        # The learning worker moves the gallery with nobody there to change the setting.
        if _was_learnt_from(load_model(connection, own), model):
            return False
        raise SetupError(
            f"This gallery was embedded with {own.model_id}, which is not {reference}. Leave out --model "
            f"to keep serving it, or move it with `resight reindex --model {reference}`."
        )
    return True


def _was_learnt_from(own: Model, base: Model) -> bool:
    provenance = provenance_of(own) if isinstance(own, Bundle) else None
    return provenance is not None and provenance.base == base.id


def adopt_model(connection: Connection, model: Model) -> None:
    if not has_state(connection):
        create_state(connection)
    change_state(connection, model_key=store_model(connection, model).key, next_model_key=None)
