"""Everything that one server process is made of, put together."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from sqlalchemy import Connection

from resight.access.audit import AuditLog
from resight.access.keys import KeyRing
from resight.cases.casework import Casework
from resight.cases.exporting import Exporting
from resight.cases.searches import SearchKeeper
from resight.context import Context
from resight.domain.settings import Settings
from resight.domain.times import now, to_micros
from resight.embedding.bundle import DEFAULT_MODEL, find_model
from resight.embedding.devices import choose_device
from resight.embedding.embedder import Embedder
from resight.embedding.faces import FaceDetector
from resight.gallery.browsing import Browsing
from resight.gallery.cameras import CameraList
from resight.gallery.erasure import Erasure
from resight.gallery.footage import FootageReader
from resight.gallery.holding import Holding
from resight.gallery.ingest import Ingest
from resight.gallery.inspection import Inspection
from resight.gallery.learning import LearningLog
from resight.gallery.reindexing import Reindexing
from resight.gallery.removal import Removal
from resight.gallery.retention import Retention
from resight.search.searching import Searching
from resight.store.changes import has_state, prune
from resight.store.database import Database
from resight.store.erasures import prune_erasures
from resight.store.folder import open_databases
from resight.store.room import Room
from resight.store.writer import Writer
from resight.sync.follower import Follower
from resight.sync.indexing import Indexing
from resight.sync.jobs import Jobs
from resight.sync.models import adopt_model, is_wanted
from resight.sync.timekeeper import Timekeeper
from resight.topology.administering import Administering
from resight.topology.learning import Learning

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Resight:
    context: Context
    device: str
    keys: KeyRing
    ingest: Ingest
    browsing: Browsing
    cameras: CameraList
    removal: Removal
    erasure: Erasure
    retention: Retention
    holding: Holding
    casework: Casework
    search_keeper: SearchKeeper
    exporting: Exporting
    reindexing: Reindexing
    footage: FootageReader
    learning: LearningLog
    searching: Searching
    administering: Administering


@contextmanager
def open_resight(settings: Settings) -> Iterator[Resight]:
    """Migrate, load the model and the index, and start the background jobs. Leaving finishes accepted work."""
    device = choose_device(settings.device)
    with ExitStack() as stack:
        database, audit_database = stack.enter_context(open_databases(settings))
        faces = (
            FaceDetector.load(settings.face_detector)
            if settings.long_term and settings.face_detector
            else None
        )
        make_embedder = partial(
            Embedder,
            device=device,
            or_cpu=settings.device == "auto",
            long_term=settings.long_term,
            faces=faces,
            max_pixels=settings.max_pixels,
        )
        _take_on_model(database, settings)

        indexing = stack.enter_context(closing(Indexing(settings, database, device)))
        audit = stack.enter_context(closing(AuditLog(audit_database, settings.timezone)))
        writer = stack.enter_context(closing(Writer(database, audit.witnessing)))
        follower = stack.enter_context(closing(Follower(database, make_embedder, indexing.make_feed)))
        jobs = stack.enter_context(closing(Jobs(database)))
        view = follower.catch_up()
        for index in view.indexes.values():
            index.settle()
        follower.prepare()
        room, timekeeper = Room(database, audit_database), Timekeeper(database, settings.retention_days)
        context = Context(settings, database, writer, room, follower, audit, jobs, timekeeper)
        removal = Removal(context)
        learning = Learning(context)
        resight = Resight(
            context,
            view.model.embedder.device,
            KeyRing(settings, database, writer, room, audit),
            Ingest(context),
            Browsing(context),
            CameraList(context),
            removal,
            Erasure(context, removal),
            Retention(context, removal),
            Holding(context),
            Casework(context),
            SearchKeeper(context),
            Exporting(context),
            Reindexing(context, removal, learning.fit_for_target),
            FootageReader(context),
            LearningLog(context),
            Searching(context),
            Administering(context, learning),
        )
        jobs.every(0.2, "catch-up", follower.catch_up, exclusive=False)
        jobs.every(0.2, "prepare", follower.prepare, exclusive=False)
        indexing.start_feeder(jobs, writer, follower)
        jobs.every(1, "reindex", resight.reindexing.work)
        jobs.every(3600, "inspect", Inspection(context).work)
        jobs.every(60, "clock", resight.retention.keep_time, exclusive=False)
        jobs.every(60, "expire", resight.retention.expire)
        jobs.every(1, "room", partial(room.tend, jobs.stopping), exclusive=False)
        jobs.every(3600, "renew-topology", learning.renew_old_format)
        if settings.refit_seconds:
            jobs.every(settings.refit_seconds, "topology", learning.keep_up)
        jobs.every(3600, "prune", partial(writer.run, _prune))
        logger.info(
            "Loaded %d crops with %s on %s",
            len(view.indexes["appearance"]),
            view.model.embedder.model.id,
            resight.device,
        )
        yield resight


def _take_on_model(database: Database, settings: Settings) -> None:
    """Loading a model can take minutes, so it happens outside the write, for which other replicas wait."""
    with database.read() as connection:
        if has_state(connection) and settings.model is None:
            return
    model = find_model(settings.model or DEFAULT_MODEL)
    with database.read() as connection:
        if not is_wanted(connection, model, settings.model):
            return
    # A model that does not run must not become the gallery's.
    Embedder(model, long_term=settings.long_term).close()
    with database.write(patient=True) as connection:
        if is_wanted(connection, model, settings.model):
            adopt_model(connection, model)


def _prune(connection: Connection) -> None:
    through = to_micros(now() - timedelta(days=1))
    prune(connection, through)
    prune_erasures(connection, through)
