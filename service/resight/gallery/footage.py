"""Handing out the site's footage, to train and compare networks on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from resight.context import Context
from resight.domain.callers import Caller
from resight.domain.columns import Crops
from resight.domain.settings import MEBIBYTE
from resight.domain.times import DAY_US
from resight.gallery.retention import kept_longer_than
from resight.ranking.arrays import Rows
from resight.ranking.fit.visits import thin_visits
from resight.ranking.visits import label_visits
from resight.schemas.fields import read_range
from resight.schemas.learning import (
    DIGEST_DIGITS,
    Footage,
    FootageCrop,
    FootageQuery,
    Gone,
    GoneQuery,
    Images,
    ImagesQuery,
    Review,
    Traffic,
    TrafficQuery,
)
from resight.store.activity import last_crop_id
from resight.store.cases import ReviewedCrop, reviewed_crops
from resight.store.crops import Condition, count_crops, existing_ids, matching, page_ids, read_digests
from resight.store.images import read_images
from resight.store.tables import crops
from resight.sync.follower import View

_CROPS_A_READ = 30_000
_MOST_READ_FOR_EACH_KEPT = 25
"""Bounds the work where people stand still for hours."""
_REVIEWED_SHARE = 0.1
_IMAGES_A_READ = 8
_MOST_IMAGE_BYTES = 16 * MEBIBYTE


class FootageReader:
    def __init__(self, context: Context) -> None:
        self._context = context

    def footage(self, caller: Caller, query: FootageQuery) -> Footage:
        """One unbroken stretch of time holds both ends of people's journeys, so it is the latest crops."""
        self._context.require_case(query.case)
        view = self._context.follower.catch_up()
        _, until_us = read_range(None, query.until, self._context.settings.timezone)
        where = matching(camera_ids=caller.cameras, until_us=until_us) & crops.c.media_type.is_not(None)
        # Cases and travel times tell of every camera.
        unlimited = caller.cameras is None
        with self._context.database.read() as connection:
            last_id = last_crop_id(connection)
            reviews = reviewed_crops(connection) if query.training and unlimited else []
            allowed = existing_ids(connection, [review.crop_id for review in reviews], where)
        reviews = [review for review in reviews if review.crop_id in allowed]
        reviewed, sightings = _reviewed_visits(view, reviews, int(_REVIEWED_SHARE * query.limit))
        if query.training and (period_us := self._context.timekeeper.retention_us):
            where &= ~kept_longer_than(self._context.timekeeper, period_us - min(period_us // 10, DAY_US))
        chosen, visits = self._latest_visits(view, where, query.limit - len(reviewed))
        earlier = ~reviewed.among(chosen.ids) & (reviewed.seconds <= chosen.seconds.min(initial=np.inf))
        visits = np.append(sightings[earlier] + visits.max(initial=0) + 1, visits)
        chosen = Crops.concatenate([reviewed[earlier], chosen])

        with self._context.database.read() as connection:
            digests = read_digests(connection, chosen.ids.tolist())
        columns = (column.tolist() for column in (chosen.seconds, chosen.ids, chosen.cameras, visits))
        listed = [
            FootageCrop(
                id=str(crop),
                camera=camera,
                seconds=seconds,
                visit=visit,
                digest=digests[crop].hex()[:DIGEST_DIGITS],
            )
            for seconds, crop, camera, visit in sorted(zip(*columns, strict=True))
            if crop in digests
        ]
        site = view.topology.site.for_another_network()
        self._context.audit.record(caller, "list_footage", query.case, listed=len(listed))
        return Footage(
            crops=listed,
            reviews=_by_visit(reviews, dict(zip(chosen.ids.tolist(), visits.tolist(), strict=True))),
            travel_times=replace(site, published=None).to_bytes() if site.travel and unlimited else None,
            last_crop_id=str(last_id),
        )

    def images(self, caller: Caller, query: ImagesQuery) -> Images:
        self._context.require_case(query.case)
        ids, found, answered = list(map(int, query.crop_ids)), dict[int, bytes](), 0
        with self._context.database.read() as connection:
            visible = existing_ids(connection, ids, matching(camera_ids=caller.cameras))
            while answered < len(ids) and sum(map(len, found.values())) < _MOST_IMAGE_BYTES:
                found |= read_images(
                    connection, list(visible.intersection(ids[answered : answered + _IMAGES_A_READ]))
                )
                answered += _IMAGES_A_READ
        self._context.audit.record(caller, "view_image", query.case, crop_ids=list(map(str, found)))
        # Taking each out once keeps an id that was asked for many times from multiplying the reply.
        return Images(images=[found.pop(crop_id, None) for crop_id in ids[:answered]])

    def gone(self, query: GoneQuery) -> Gone:
        ids = set(map(int, query.crop_ids))
        with self._context.database.read() as connection:
            return Gone(crops=len(ids - existing_ids(connection, list(ids))))

    def traffic(self, query: TrafficQuery) -> Traffic:
        within = crops.c.id > int(query.after)
        timed = self._context.follower.catch_up().topology.site.travel is not None
        with self._context.database.read() as connection:
            return Traffic(
                crops=count_crops(connection, within),
                without_image=count_crops(connection, within & crops.c.media_type.is_(None)),
                has_travel_times=timed,
            )

    def _latest_visits(self, view: View, where: Condition, limit: int) -> tuple[Crops, Rows]:
        """Read back in time, keeping a few crops of each visit, until there are enough."""
        chosen, visits, read, after = Crops.empty(0), np.empty(0, np.intp), 0, None
        while len(chosen) < limit and read < _MOST_READ_FOR_EACH_KEPT * limit:
            with self._context.database.read() as connection:
                places = page_ids(connection, where, limit=_CROPS_A_READ, after=after, newest=True)
            if not places:
                break
            read, after = read + len(places), places[-1]
            part = view.indexes["appearance"].get(np.array([crop_id for _, crop_id in places], np.int64))
            labels = label_visits(part, view.norms.casts)
            kept = thin_visits(labels, part.seconds)
            chosen = Crops.concatenate([chosen, part.without_vectors()[kept]])
            visits = np.append(visits, labels[kept] + visits.max(initial=-1) + 1)
        return chosen[:limit], visits[:limit]


def _reviewed_visits(view: View, reviews: Sequence[ReviewedCrop], limit: int) -> tuple[Crops, Rows]:
    """A few crops of the latest cases' sightings, and each one's sighting, numbered from 0."""
    sighting_of = {review.crop_id: review.sighting_id for review in reviews}
    found = view.indexes["appearance"].get(np.array(list(sighting_of)[::-1], np.int64)).without_vectors()
    sightings = np.unique([sighting_of[crop_id] for crop_id in found.ids.tolist()], return_inverse=True)[1]
    kept = thin_visits(sightings, found.seconds)[:limit]
    return found[kept], sightings[kept]


def _by_visit(reviews: Sequence[ReviewedCrop], visit_of: dict[int, int]) -> list[Review]:
    people: dict[int, int] = {}
    verdicts = {
        (visit_of[review.crop_id], people.setdefault(review.case_id, len(people)), bool(review.confirmed))
        for review in reviews
        if review.crop_id in visit_of
    }
    return [
        Review(visit=visit, person=person, confirmed=confirmed)
        for visit, person, confirmed in sorted(verdicts)
    ]
