"""The topology as operators see it."""

from collections.abc import Iterator, Mapping
from typing import get_args

import numpy as np

from resight.context import Context
from resight.domain.callers import Caller
from resight.domain.times import from_micros, from_optional_micros
from resight.ranking.gaps import CENTRES, ZERO
from resight.ranking.travel_times import TravelTimes
from resight.schemas.topology import ClockCorrection, Move, Route, Shortfall, SourceName, Topology, TravelTime
from resight.store.cameras import Standing
from resight.store.topology import count_labels, read_declared, read_moves

_SOURCES: tuple[SourceName, ...] = get_args(SourceName)
_ENOUGH_TRANSITS = (30, 100)
"""The first is usually enough. A weak network or a busy site can need the second."""
_SHOWN = np.arange(0, np.searchsorted(CENTRES, 2 * 86_400) - ZERO, 3)


def describe(context: Context, caller: Caller) -> Topology:
    """Show only the cameras that are in service, and that the caller's key covers."""
    view = context.follower.catch_up()
    in_service = (name for name, standing in view.standings.items() if standing != Standing.RETIRED)
    names = {view.camera_keys[name]: name for name in in_service if caller.sees(name)}
    with context.database.read() as connection:
        labels, declared, moves = count_labels(connection), read_declared(connection), read_moves(connection)
    fitted = view.topology
    travel = fitted.site.travel
    return Topology(
        version=fitted.version,
        fitted_at=from_optional_micros(fitted.fitted_us),
        calibrated=fitted.site.calibrated,
        sources=[name for place, name in enumerate(_SOURCES) if travel and travel.samples[..., place].any()],
        labelled_sightings=labels,
        travel_times=[
            TravelTime(
                from_camera=names[origin],
                to_camera=names[destination],
                min_seconds=low,
                max_seconds=high,
                both_ways=both,
            )
            for origin, destination, low, high, both in declared
            if origin in names and destination in names
        ],
        moves=[
            Move(camera_id=names[key], moved_at=from_micros(at)) for key, at in moves.items() if key in names
        ],
        clock_corrections=[
            ClockCorrection(
                camera_id=names[c.camera_key],
                offset_seconds=c.offset_us / 1e6,
                since=from_optional_micros(c.since_us),
                until=from_optional_micros(c.until_us),
            )
            for c in reversed(fitted.corrections)
            if c.camera_key in names
        ],
        seconds=CENTRES[ZERO + _SHOWN].round(1).tolist(),
        routes=sorted(_routes(travel, names), key=lambda route: (route.from_camera, route.to_camera))
        if travel
        else [],
        shortfall=None if travel else _shortfall(round(fitted.site.transits)),
    )


def _shortfall(seen: int) -> Shortfall:
    enough = next((transits for transits in _ENOUGH_TRANSITS if transits > seen), None)
    advice = f"The gallery shows about {seen} journeys between cameras"
    if enough:
        advice += f", and about {enough - seen} more people must pass from one camera to another."
    else:
        advice += ", but at no regular times. Check the cameras' clocks, or declare the times in POST /topology/fit."
    return Shortfall(transits_seen=seen, transits_needed=enough and enough - seen, advice=advice)


def _routes(travel: TravelTimes, names: Mapping[int, str]) -> Iterator[Route]:
    for row, key in enumerate(travel.routes.tolist()):
        ends = key >> 32, key & 0xFFFFFFFF
        if ends[0] == ends[1] or not names.keys() >= {*ends}:
            continue
        for way, sign in enumerate((1, -1)):
            counts = {
                name: n
                for name, samples in zip(_SOURCES, travel.samples[row, way].tolist(), strict=True)
                if (n := round(samples))
            }
            if counts:
                yield Route(
                    from_camera=names[ends[way]],
                    to_camera=names[ends[1 - way]],
                    source=max(counts, key=counts.__getitem__),
                    samples=sum(counts.values()),
                    samples_by_source=counts,
                    typical_seconds=round(float(travel.typical_seconds[row, way]), 1),
                    curve=travel.curves[row, ZERO + sign * _SHOWN].astype(float).round(2).tolist(),
                )
