"""What a fit takes from its file, what it leaves out, and which frames it scores."""

import gzip

import ase.io
import numpy as np
import pytest
import torch

from app import InputError, scan
from app.config.composer import run_config
from app.families.labelled import LabelledSet
from app.families.real import ethane
from app.families.torsion import rattled_ethane
from app.files.frame import Frame
from app.geometry.motion import displaced
from app.training.tasks.energy.plan import Plan
from app.training.tasks.energy.task import EnergyTask
from tests.places import LABELS

SMALL = "model=schnet model.num_layers=1 model.width=4 data=labelled data.cutoff=3"


def task(file, *words):
    return EnergyTask(run_config(*SMALL.split(), f"data.path={LABELS / file}", *words))


@pytest.fixture(scope="module")
def base():
    return task("base.xyz.gz")


def first_batch(fit):
    return fit.data.frames[[0, 1, 2], 1.0]


def test_forces_may_be_left_out():
    batch = first_batch(task("base.xyz.gz", "data.forces_key=none"))
    assert batch.forces is None and batch.stress.isfinite().all()


def test_the_forces_are_those_of_the_named_energy(base):
    fit = task("two_methods.xyz.gz", "data.energy_key=REF_energy")
    assert torch.equal(first_batch(fit).forces, first_batch(base).forces)


def test_the_named_unit_repairs_the_stress(base):
    fit = task("stress_gpa.xyz.gz", "data.stress_unit=GPa")
    assert torch.allclose(first_batch(fit).stress, first_batch(base).stress)


def test_the_zeros_on_held_atoms_add_nothing_to_the_loss():
    fit = task("fixed.xyz.gz")
    batch = first_batch(fit)
    compared = fit.module.compared(batch)
    predicted, label = compared["forces"]
    loss = fit.module.losses(batch, compared).sum()
    [slopes] = torch.autograd.grad(loss, predicted)
    assert label.isnan().any() and torch.equal(slopes == 0, label.isnan())
    assert any("held atoms are no labels" in note for note in fit.notes)


def test_a_bad_frame_is_named_and_left_out_unless_it_is_to_be_kept():
    fit, keeping = task("onebad.xyz.gz"), task("onebad.xyz.gz", "data.keep_bad=true")
    assert 5 not in np.concatenate(list(vars(fit.plan.split).values()))
    assert 5 in np.concatenate(list(vars(keeping.plan.split).values()))
    assert all("frame 5: " in each.notes[0] for each in (fit, keeping))


@pytest.mark.parametrize("before", [[], [7]])
def test_a_resumed_fit_leaves_out_what_its_run_left_out(before):
    config = run_config(*SMALL.split(), f"data.path={LABELS / 'onebad.xyz.gz'}")
    bad = [{"frame": n, "is_test": False, "kind": "", "atoms": [], "reason": ""} for n in before]
    calibration = {"cutoff": 4.0, "scale": 1.0, "neighbours": 9.0, "reference": {29: 0.0, 79: 0.0}}
    saved = {"EnergyDataModule": {"left_out": bad}}
    saved["hyper_parameters"] = {"precision": "32-true", **calibration}
    fit = EnergyTask(config, saved)
    used = np.concatenate(list(vars(fit.plan.split).values()))
    assert np.setdiff1d(range(len(fit.plan.frames)), used).tolist() == before
    assert fit.data.state_dict()["left_out"] == bad


def test_a_test_file_is_scored_whole(tmp_path):
    frames = ase.io.read(LABELS / "onebad.xyz.gz", ":")
    ase.io.write(tmp_path / "test.xyz", frames[:10])
    ase.io.write(tmp_path / "train.xyz", frames[10:])
    fit = task(tmp_path / "train.xyz", f"data.test_path={tmp_path / 'test.xyz'}")
    assert len(fit.plan.split.test) == 10
    assert "test frame 5: " in fit.notes[0]


def test_a_trajectory_is_held_out_in_blocks_with_gaps():
    rng = np.random.default_rng(0)
    path = np.cumsum(rng.normal(0.001, 0.001, (300, 8, 3)) * rng.normal(size=(8, 3)), axis=0)
    frames = [Frame(displaced(ethane(60), step), properties={"energy": 0.0}) for step in path]
    plan = Plan(run_config("model=schnet").model, LabelledSet("a run", frames, 3.0))
    split = plan.split
    assert (len(split.test), len(split.validation)) == (30, 30)
    assert np.count_nonzero(np.diff(split.test) > 1) == 2
    held = np.concatenate([split.validation, split.test])
    assert np.abs(split.training[:, None] - held).min() > 4
    training, held_out = ([plan.frames[i] for i in part] for part in (split.training, held))
    assert scan(training, against=held_out, cutoff=3).near_repeats == []


def test_copies_of_one_frame_cannot_be_held_out(tmp_path):
    ase.io.write(tmp_path / "same.xyz", 30 * [ase.io.read(LABELS / "base.xyz.gz")])
    with pytest.raises(InputError, match="too few different frames"):
        task(tmp_path / "same.xyz")


def test_the_floor_is_that_of_the_test_frames():
    words = f"data.test_path={LABELS / 'met.xyz.gz'}", "data.cutoff=1.7"
    plan = task("eth.xyz.gz", *words).plan
    assert plan.on_validation_frames.floor.energy_rmse_in_practice > 0.02
    assert plan.on_test_frames.floor.energy_rmse_in_practice == 0
    assert plan.on_test_frames.blind_twists == []


def test_test_frames_at_one_twist_have_no_floor_from_it():
    noise = np.random.default_rng(0).normal(0, 0.003, (5, 8, 3))
    staggered = [Frame(displaced(ethane(60), step), properties={"energy": 0.0}) for step in noise]
    data = LabelledSet("ethane", rattled_ethane(60).frames, 1.7, staggered)
    plan = Plan(run_config("model=schnet").model, data)
    assert plan.on_test_frames.floor.energy_rmse_in_practice < 1e-3


@pytest.mark.parametrize(
    ("old", "new"),
    [("energy=0.5416949971923986", "energy=0.5426949971923986"), ("0.02033282", "0.02133282")],
)
def test_the_fingerprint_shows_one_changed_energy_or_stress(base, tmp_path, old, new):
    text = gzip.decompress((LABELS / "base.xyz.gz").read_bytes()).decode()
    (tmp_path / "changed.xyz").write_text(text.replace(old, new))
    assert not np.allclose(task(tmp_path / "changed.xyz").fingerprint, base.fingerprint, 1e-9, 0)
