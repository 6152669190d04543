"""Rounds of learning: wait for traffic, train, compare, and move the gallery to a clearly better network.

Each step can be taken again, and the round's file says which comes next, so the worker may be killed at any point.
"""

import logging
from dataclasses import dataclass

from resight.client import Client
from resight.domain.errors import Conflict, InvalidInput, SetupError, TooLittle
from resight.embedding.bundle import Bundle
from resight.evaluation.comparing import require_enough
from resight.schemas.learning import Footage, LearningState, NewReport
from resight_training.adapt.adapting import Adaptation, Tuning
from resight_training.adapt.material import Material
from resight_training.learn.judging import judge, split
from resight_training.learn.lineage import find_base, has_lost_crops
from resight_training.learn.moving import await_move
from resight_training.learn.schedule import Schedule, next_number
from resight_training.learn.shelf import Decision, Round, Shelf
from resight_training.loop import Diverged

log = logging.getLogger(__name__)

_GRACE_SECONDS = 1800
"""How late a report may be before the worker counts as stopped."""
_LONGEST_MESSAGE = 2000


@dataclass(frozen=True, slots=True)
class Policy:
    tuning: Tuning
    schedule: Schedule
    max_crops: int
    case: str
    base: Bundle | None = None


class Worker:
    def __init__(self, client: Client, shelf: Shelf, policy: Policy, *, once: bool) -> None:
        self._client, self._shelf, self._policy, self._once = client, shelf, policy, once
        self._downloaded: Bundle | None = None
        self._said: tuple[LearningState, str] = "waiting", ""

    def work(self) -> bool:
        """Finish the round under way, or do one that is due, or say what it is waiting for. False if that failed."""
        round_ = self._shelf.round()
        try:
            if round_ := round_ or self._begin():
                round_.decision = round_.decision or self._decide(round_)
                self._shelf.save(round_)
                self._carry_out(round_, round_.decision)
        except Conflict as error:
            self._report(round_, "kept" if round_ else "waiting", str(error))
        except (SetupError, InvalidInput) as error:
            self._report(round_, "failed", str(error))
        self._shelf.end_round()
        return self._said[0] != "failed"

    def _begin(self) -> Round | None:
        client, policy, serving = self._client, self._policy, self._serving()
        if (previous := self._shelf.bundle("previous")) and has_lost_crops(client, previous):
            self._shelf.drop("previous")
        find_base(serving, self._shelf, policy.base)
        rounds = client.learning_status().rounds
        if obstacle := policy.schedule.obstacle(client, rounds, urgent=has_lost_crops(client, serving)):
            self._report(None, "waiting", obstacle)
            return None
        footage = client.footage(limit=policy.max_crops, training=True, case=policy.case)
        self._shelf.end_round()
        self._shelf.save(round_ := Round(number=next_number(rounds), serving=serving.id, footage=footage))
        return round_

    def _decide(self, round_: Round) -> Decision:
        training, exam = split(round_.footage)
        base = find_base(self._still_serving(round_), self._shelf, self._policy.base)
        try:
            require_enough(exam, "They are the latest quarter of the footage, which training does not see.")
            candidate = self._shelf.bundle("round/candidate") or self._train(round_, base, training)
            self._report(round_, "comparing", f"Scoring {candidate.id} on {len(exam.crops)} later crops.")
            serving = self._still_serving(round_)
            rival = base if has_lost_crops(self._client, serving) else serving
            decision = judge(self._client, candidate, rival, exam, self._policy.case)
            if has_lost_crops(self._client, candidate):
                reason = "Crops that it learnt from were erased during the round."
                decision = Decision(winner=None, reason=reason, otherwise="failed")
        except TooLittle as error:
            decision = Decision(winner=None, reason=str(error), otherwise="too_little")
        except (SetupError, InvalidInput, Diverged) as error:
            decision = Decision(winner=None, reason=str(error), otherwise="failed")
        # However good it is, a network does not stay once crops that it learnt from are gone.
        if has_lost_crops(self._client, self._still_serving(round_)):
            decision.winner = decision.winner or "base"
            decision.reason += f" {round_.serving} learnt from crops that are gone."
        return decision

    def _train(self, round_: Round, base: Bundle, footage: Footage) -> Bundle:
        tuning = self._policy.tuning
        adaptation = Adaptation(base, tuning, self._shelf.run_folder)
        self._report(
            round_,
            "training",
            f"From {base.id}, on {len(footage.crops)} crops, for {tuning.minutes:g} minutes.",
        )
        material = Material.fetch(self._client, footage, adaptation.base, self._policy.case)
        candidate = adaptation.finish(material, f"{base.manifest.name[:50]}-round{round_.number}")
        self._shelf.put("round/candidate", candidate)
        return candidate

    def _carry_out(self, round_: Round, decision: Decision) -> None:
        if (winner := decision.winner and self._shelf.bundle(decision.winner)) is None:
            self._report(round_, decision.otherwise, decision.reason)
            return
        status = self._client.reindex_status()
        if not decision.asked and winner.id not in (status.model, status.target):
            if status.target:
                raise Conflict(f"The gallery began moving to {status.target} during this round.")
            self._shelf.put("round/before", self._still_serving(round_))
            self._report(round_, "switching", decision.reason)
            self._client.start_reindex(winner)
        decision.asked = True
        self._shelf.save(round_)
        await_move(self._client, winner, lambda progress: self._report(round_, "switching", progress))
        before = self._shelf.bundle("round/before")
        self._shelf.record_move(
            winner.id, before if before and not has_lost_crops(self._client, before) else None
        )
        self._report(round_, "switched", f"{decision.reason} The gallery is served with {winner.id}.")

    def _serving(self) -> Bundle:
        if self._downloaded is None or self._downloaded.id != self._client.health().model.id:
            self._downloaded = self._client.bundle()
        return self._downloaded

    def _still_serving(self, round_: Round) -> Bundle:
        if (serving := self._serving()).id != round_.serving:
            raise Conflict(f"The gallery was moved to {serving.id} during this round.")
        return serving

    def _report(self, round_: Round | None, state: LearningState, message: str) -> None:
        under_way = state in ("training", "comparing", "switching")
        decision = round_ and round_.decision
        # A round that failed has used up no traffic, even if it then fell back to the base.
        used = round_ and state != "failed" and not (decision and decision.otherwise == "failed")
        pending = self._downloaded is not None and has_lost_crops(self._client, self._serving())
        within = _GRACE_SECONDS + (60 * self._policy.tuning.minutes if state == "training" else 0)
        report = NewReport(
            round=round_ and round_.number,
            state=state,
            message=message[:_LONGEST_MESSAGE],
            last_crop_id=round_.footage.last_crop_id if round_ and used else None,
            erasure_pending=pending,
            scores=decision.scores if decision else [],
            next_within_seconds=within if under_way or not self._once else None,
            case=self._policy.case,
        )
        self._client.report_learning(report)
        if pending:
            message += " The serving network learnt from crops that are gone, and is still to be replaced."
        if self._said != (state, message) and not (state == self._said[0] == "switching"):
            self._said = state, message
            log.info(
                "%s%s: %s", f"Round {round_.number}, " if round_ else "", state.replace("_", " "), message
            )
