import math
import subprocess
import sys
from dataclasses import asdict, replace

import pytest
import torch
from tests.training.figures import TINY

from resight.domain.errors import Conflict, InvalidInput
from resight_training import runs
from resight_training.crops import Batches, hold_out
from resight_training.loop import Diverged
from resight_training.recipes.identity import Identity
from resight_training.step import Step
from resight_training.training import train

CPU = torch.device("cpu")
SHORT = replace(TINY["teacher"], epochs=0.8, checks=2, held_out=0.2)


def weights_of(folder):
    return runs.load_network(folder)[1].state_dict()


@pytest.mark.parametrize("optimiser", ["adamw", "muon", "sgd"])
def test_an_interrupted_run_resumes_to_the_weights_of_an_unbroken_one(
    optimiser, dataset, tmp_path, monkeypatch
):
    recipe = replace(SHORT, optimiser=optimiser, held_out=0)
    unbroken = train(recipe, dataset, tmp_path / "unbroken", CPU)
    take = Step.__call__

    def interrupted(step):
        if step.taken == unbroken.steps - 2:
            raise KeyboardInterrupt
        return take(step)

    monkeypatch.setattr(Step, "__call__", interrupted)
    with pytest.raises(KeyboardInterrupt):
        train(recipe, dataset, tmp_path / "broken", CPU)
    # Starting again from nothing would be interrupted again.
    resumed = train(recipe, dataset, tmp_path / "broken", CPU)

    assert resumed.steps == unbroken.steps
    torch.testing.assert_close(
        weights_of(tmp_path / "broken"), weights_of(tmp_path / "unbroken"), rtol=0, atol=0
    )


def test_a_non_finite_loss_stops_the_run_at_that_step_and_saves_nothing(dataset, tmp_path, monkeypatch):
    loss, factors = Identity.loss, iter([1, 1, math.nan])
    monkeypatch.setattr(Identity, "loss", lambda *arguments: loss(*arguments) * next(factors))

    with pytest.raises(Diverged, match="step 3"):
        train(SHORT, dataset, tmp_path, CPU)

    assert not list(tmp_path.iterdir())


def test_the_checkpoint_that_is_best_on_held_out_people_is_kept(dataset, tmp_path, monkeypatch):
    take = Step.__call__

    def ruinous_after_the_first_check(step):
        loss = take(step)
        if (tmp_path / runs.NETWORK).exists():
            step._task.network.neck.weight.data[1:] = 0
        return loss

    monkeypatch.setattr(Step, "__call__", ruinous_after_the_first_check)
    # The network must have learnt something by the first check, or a ruined one may score as well.
    run = train(replace(SHORT, epochs=6), dataset, tmp_path, CPU)

    assert run.best.step == run.checks[0].step < run.steps
    assert weights_of(tmp_path)["neck.weight"].all()


def test_a_time_budget_ends_a_long_schedule(dataset, tmp_path):
    run = train(replace(SHORT, epochs=1e6), dataset, tmp_path, CPU, minutes=0.002)

    assert run.progress == 1
    assert run.epochs < 1e3


def test_a_folder_with_another_recipes_run_is_left_alone(trained, dataset):
    with pytest.raises(Conflict, match="another recipe"):
        train(replace(TINY["teacher"], seed=1), dataset, trained("teacher"), CPU)


def test_a_student_refuses_a_teacher_of_another_region(trained, dataset, tmp_path):
    with pytest.raises(InvalidInput, match="head region"):
        train(TINY["head"], dataset, tmp_path, CPU, teachers=[trained("teacher")])


def test_a_student_learns_from_several_teachers_of_different_kinds(trained, dataset, tmp_path):
    transformer = replace(SHORT, backbone="test_vit", epochs=0.1, checks=1)
    train(transformer, dataset, tmp_path / "first", CPU)
    train(replace(transformer, height=64), dataset, tmp_path / "resized", CPU, start=tmp_path / "first")
    student = replace(TINY["appearance"], epochs=3, checks=2)

    run = train(
        student, dataset, tmp_path / "student", CPU, teachers=[trained("teacher"), tmp_path / "resized"]
    )

    assert run.checks[1].loss < run.checks[0].loss


def test_held_out_people_are_never_trained_on(dataset):
    kept, held = ({sample.person for sample in part} for part in hold_out(dataset.train, 0.25))

    assert (len(kept), len(held), kept & held) == (36, 12, set())


def test_a_batch_takes_distinct_crops_of_each_person_while_they_last():
    people = torch.tensor([1, 0, 1, 1, 0, 1, 1])
    batches = Batches(torch.arange(7), people, replace(SHORT, people_per_batch=2))

    rows, drawn = batches.draw()

    assert people[rows].tolist() == drawn.tolist()
    assert {person: len(set(rows[drawn == person].tolist())) for person in (0, 1)} == {0: 2, 1: 4}


def test_two_processes_under_torchrun_share_one_run(labelled, dataset, tmp_path):
    alone = train(SHORT, dataset, tmp_path / "alone", CPU)
    settings = [f"--set={field}={value}" for field, value in asdict(SHORT).items()]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
    rendezvous = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
    command = [
        "-m",
        "resight_training",
        "train",
        "teacher",
        labelled,
        "--out",
        tmp_path / "pair",
        "--device=cpu",
    ]

    subprocess.run([*torchrun, *rendezvous, *command, *settings], check=True)

    pair = runs.Run.read(tmp_path / "pair")
    assert pair.steps == math.ceil(alone.steps / 2)
    assert pair.best.map > 0
