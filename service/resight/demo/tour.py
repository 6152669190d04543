"""Loading the demo's site into a server, and the searches that show what it can do."""

from dataclasses import dataclass
from typing import Any

from resight.client import Client, NewCrop, Probe
from resight.demo.site import Sighting
from resight.schemas.query import Match


@dataclass(frozen=True, slots=True)
class Answer:
    """One search's visits, each with who was really drawn there, which the server is never told."""

    probe: Sighting
    visits: list[tuple[Match, str]]

    @property
    def right(self) -> int:
        return sum(person == self.probe.person for _, person in self.visits)


class Tour:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._people: dict[str | None, str] = {}

    def add(self, sightings: list[Sighting]) -> None:
        crops = [
            NewCrop(
                image=seen.image, camera_id=seen.camera_id, timestamp=seen.timestamp, track_id=seen.track_id
            )
            for seen in sightings
        ]
        for added, seen in zip(self._client.add(crops), sightings, strict=True):
            self._people[added.id] = seen.person

    def ask(self, probe: Sighting, **options: Any) -> Answer:
        """Search the other cameras for the best three visits."""
        reply = self._client.query(
            Probe(image=probe.image, camera_id=probe.camera_id, timestamp=probe.timestamp),
            group_by="visit",
            top_k=3,
            exclude_cameras=[probe.camera_id],
            **options,
        )
        return Answer(probe, [(match, self._people[match.crop_id]) for match in reply.matches])
