"""The training loop: seeded, resumable, and bounded by epochs and by minutes."""

import logging
import math
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from resight.domain.errors import ResightError
from resight_training import runs
from resight_training.crops import Batches
from resight_training.devices import agreed, processes, rank
from resight_training.measuring import HeldOut
from resight_training.networks.weights import read_tensors
from resight_training.optimiser import Optimiser
from resight_training.recipes.task import Task
from resight_training.runs import Check, Run
from resight_training.step import Step

log = logging.getLogger(__name__)

REPORT_SECONDS = 20
CHECKPOINT_SECONDS = 300


class Diverged(ResightError):
    def __init__(self, step: int) -> None:
        super().__init__(f"The loss or the weights stopped being finite at step {step}. Lower learning_rate.")


class Loop:
    """Trains a task, carrying on from the folder's checkpoint if it has one."""

    def __init__(
        self, task: Task, batches: Callable[[], Batches], held_out: HeldOut | None, run: Run, folder: Path
    ) -> None:
        """`batches` is asked at the start and after each check, where it may take time to give new labels."""
        self._task, self._ask_for_batches, self._held_out = task.train(), batches, held_out
        self._run, self._folder = run, folder
        self._optimiser = Optimiser(task)
        self._losses: list[float] = []
        if (folder / runs.CHECKPOINT).exists():
            checkpoint = read_tensors(folder / runs.CHECKPOINT)
            task.load_state_dict(checkpoint["task"])
            self._optimiser.restore(checkpoint["optimiser"])
            self._run = Run.model_validate_json(checkpoint["run"])
            log.info("Resuming at step %d.", self._run.steps)

    def finish(self, minutes: float | None = None, *, compiled: bool = False) -> Run:
        run, step = self._run, self._make_step(None, compiled)
        self._seed()
        reported = saved = run.seconds
        while run.progress < 1:
            self._advance(step, minutes)
            if run.seconds - reported > REPORT_SECONDS:
                reported = run.seconds
                log.info("%3.0f%%  step %d  loss %.3f", 100 * run.progress, run.steps, self._recent_loss())
            due = run.progress * run.recipe.checks >= len(run.checks) + 1
            if due or run.progress == 1:
                self._check()
            if run.progress < 1 and (due or run.seconds - saved > CHECKPOINT_SECONDS):
                saved = run.seconds
                self._save()
                step = self._make_step(step, compiled) if due else step
                self._seed()
        if rank() == 0:
            run.write(self._folder)
            (self._folder / runs.CHECKPOINT).unlink(missing_ok=True)
        return run

    def _make_step(self, step: Step | None, compiled: bool) -> Step:
        started, batches = time.monotonic(), self._ask_for_batches()
        if step and step.batches is batches:
            return step
        self._run.seconds += time.monotonic() - started if step else 0
        return Step(self._task, batches, self._optimiser, compiled=compiled)

    def _advance(self, step: Step, minutes: float | None) -> None:
        run, started = self._run, time.monotonic()
        self._optimiser.follow_schedule(run.progress)
        loss, seconds = agreed([step(), time.monotonic() - started], step.batches.pixels.device)
        run.steps += 1
        if not math.isfinite(loss):
            raise Diverged(run.steps)
        self._losses = [*self._losses[-99:], loss]
        # Compiling and capturing can take minutes, and would use up the schedule before training began.
        run.seconds += 0 if step.is_warming_up else seconds
        run.epochs += run.recipe.batch_size * processes() / len(step.batches.pixels)
        by_time = run.seconds / (60 * minutes) if minutes else 0
        run.progress = min(1, max(run.progress, run.epochs / run.recipe.epochs, by_time))

    def _check(self) -> None:
        """Score the network, and keep it if it is the best so far."""
        run, network = self._run, self._task.network
        if not all(weight.isfinite().all() for weight in network.state_dict().values()):
            raise Diverged(run.steps)
        check = Check(step=run.steps, loss=self._recent_loss())
        run.checks.append(check)
        if rank() == 0:
            if self._held_out:
                scores = self._held_out.score(network)
                check.rank1, check.map = scores.rank1, scores.mean_ap
                log.info("Step %d: rank-1 / mAP on held-out people %s", run.steps, scores)
            if run.best is check:
                runs.save(network.state_dict(), self._folder / runs.NETWORK)

    def _save(self) -> None:
        if rank() == 0:
            state = {"task": self._task.state_dict(), "optimiser": self._optimiser.state()}
            runs.save(state | {"run": self._run.model_dump_json()}, self._folder / runs.CHECKPOINT)
            self._run.write(self._folder)

    def _seed(self) -> None:
        """Seeding afresh at each checkpoint makes a resumed run draw what an unbroken one draws."""
        seeds = np.random.SeedSequence([self._run.recipe.seed, rank(), self._run.steps])
        torch.manual_seed(int(seeds.generate_state(1)[0]))

    def _recent_loss(self) -> float:
        return float(np.mean(self._losses))
