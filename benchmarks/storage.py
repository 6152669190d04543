"""What a crop with its image costs on disk, and how fast one database takes crops."""

import shutil
from contextlib import closing
from pathlib import Path

from benchmarks.ingest import Pipeline, rate_of
from benchmarks.report import show
from benchmarks.sample import Sample
from benchmarks.server import serving
from resight.domain.settings import Settings
from resight.store.database import Database, database_url

SECONDS = 15


def measure_storage(folder: Path, sample: Sample, model: str, device: str, url: str | None) -> None:
    """On a new SQLite gallery, or in the empty PostgreSQL database at `url`."""
    shutil.rmtree(folder, ignore_errors=True)
    settings = Settings(data_dir=folder, database_url=url)
    with (
        serving(folder, device, "--model", model, database_url=url) as server,
        closing(Database(database_url(settings, "gallery"), "gallery")) as database,
    ):
        pipeline, empty = Pipeline(server, sample), _size(database)
        show("POST /gallery, batches of 32", rate_of(pipeline.images(32), SECONDS), "crops/s")
        each = (_size(database) - empty) / server.call("GET", "/gallery?limit=1")["total"]
        image = sum(map(len, sample.pictures)) / len(sample.pictures)
        show("stored for each crop", each, "bytes", f"of which the image is {image:,.0f}")
        show(
            "POST /gallery, batches of 250 embeddings",
            rate_of(pipeline.embeddings(250), SECONDS / 3),
            "crops/s",
        )


def _size(database: Database) -> int:
    on_sqlite = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    with database.read() as connection:
        query = on_sqlite if database.file else "SELECT pg_database_size(current_database())"
        return connection.exec_driver_sql(query).scalar_one()
