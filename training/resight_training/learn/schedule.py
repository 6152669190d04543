"""When a round is due."""

from dataclasses import dataclass
from datetime import timedelta

from resight.client import Client
from resight.domain.times import now
from resight.schemas.learning import Report

_LONGEST_REST_WITHOUT_TRAINING = timedelta(hours=1)


@dataclass(frozen=True, slots=True)
class Schedule:
    new_crops: int
    rest: timedelta

    def obstacle(self, client: Client, rounds: list[Report], *, urgent: bool) -> str | None:
        """Say what a round is waiting for. An urgent one needs no new traffic, nor one that follows a failure."""
        if rounds:
            last = rounds[0]
            trained = last.state not in ("too_little", "failed")
            if now() < (
                due := last.at + (self.rest if trained else min(self.rest, _LONGEST_REST_WITHOUT_TRAINING))
            ):
                return f"Resting until {due:%F %R} UTC."
        again = rounds and rounds[0].last_crop_id is None and rounds[0].state != "went_back"
        if not urgent and not again:
            seen = next((report.last_crop_id for report in rounds if report.last_crop_id), None)
            traffic = client.traffic(seen)
            if traffic.crops < self.new_crops:
                return f"Waiting for traffic: {traffic.crops} of {self.new_crops} new crops."
            if not traffic.has_travel_times:
                return "Waiting for travel times. GET /topology says how much traffic they still need."
        if stranded := client.traffic().without_image:
            return f"{stranded} crops have no image. The gallery cannot move to another network until they are erased."
        if target := client.reindex_status().target:
            return f"Waiting for the gallery to finish moving to {target}."
        return None


def next_number(rounds: list[Report]) -> int:
    return 1 + max((report.round or 0 for report in rounds), default=0)
