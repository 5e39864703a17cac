"""The advice on sets whose right answer is known."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest
from ase.build import bulk

from app import InputError, advise
from app.advise import reading
from app.config.composer import run_config
from app.families.torsion import rattled_ethane
from app.files.frame import Frame
from app.files.hints import Hints
from app.files.reading import read_frames
from app.oracle.bound import Bound
from app.report.blocks import Structures
from app.training.tasks.energy.holding_back import is_undertrained, measured_limits, sentences
from app.training.tasks.energy.result import Errors
from app.training.tasks.energy.task import EnergyTask

HERE = Path(__file__).parent


def first(name, count):
    return list(read_frames(HERE / f"{name}.xyz.gz"))[:count]


@pytest.fixture(scope="module")
def on_angles():
    return advise(HERE / "near_angles.xyz.gz", cutoff=4, layers=1, order=0)


def test_angles_within_one_shell_need_one_layer_and_body_order_3(on_angles):
    assert on_angles.advice.rung == (3.5, 1, 2, 3)
    assert on_angles.limit == "body_order"
    assert on_angles.noise.evidence is None and on_angles.noise.forces_rmse < 0.03


def test_a_larger_rung_is_never_worse(on_angles):
    for step in on_angles.ladder:
        contained = [other.error for other in on_angles.ladder if step.rung.contains(other.rung)]
        assert step.error == min(contained)


def test_the_command_fits_the_advised_setting(on_angles):
    _, _, *words = shlex.split(on_angles.commands["gwl"])
    plan = EnergyTask(run_config(*words)).plan
    assert (plan.bound.cutoff, plan.bound.hops, plan.bound.test) == (3.5, 1, "igwl_3")


def test_the_json_and_the_page(on_angles, tmp_path):
    on_angles.save(tmp_path)
    on_angles.write_html(tmp_path / "advice.html")
    stored = json.loads((tmp_path / "advice.json").read_text())
    assert {"cutoff", "layers", "order", "body_order"} <= stored["advice"].keys()
    assert {"forces_rmse", "energy_rmse", "cost"} <= stored["ladder"][0].keys()
    assert "Use 3.5 Å, 1 layer" in (tmp_path / "advice.html").read_text()
    assert "floor" not in str(on_angles)


def test_a_long_pair_potential_needs_a_long_cutoff_and_no_angles():
    advice = advise(first("far_pairs", 24))
    assert (advice.advice.rung, advice.limit) == ((6, 1, 0, 2), "cutoff")


def test_noise_is_measured_though_its_sum_is_zero():
    advice = advise(first("noisy_forces", 60))
    assert (advice.limit, advice.noise.evidence) == ("noise", "unrelated misses")
    assert advice.noise.forces_rmse == pytest.approx(0.08, rel=0.15)


def limits(frames):
    """As a fit measures them, which takes only a few rungs."""
    return measured_limits(frames, Bound("igwl_3", 1, cutoff=3.0, message_order=1), is_told=False)


def errors(forces):
    return Errors(*5 * [8.0], forces_rmse=forces)


def test_a_charge_that_the_model_is_not_told():
    measured = limits(first("h2co_charges", 50))
    assert measured.limit == "state"
    assert measured.changes[0].before.energy_rmse == pytest.approx(7.95, rel=0.1)
    assert not is_undertrained(errors(forces=0.9), measured)
    assert is_undertrained(errors(forces=2.0), measured)


def test_forces_between_ions_that_no_cutoff_joins():
    measured = limits(first("ion_pairs", 120))
    assert measured.limit == "cutoff"
    assert "No usual cutoff reaches" in " ".join(
        sentences(measured, False, errors(0.05), errors(0.05))
    )


def test_the_noise_of_molecules_shows_in_their_torque():
    rng, frames = np.random.default_rng(0), rattled_ethane(40).frames
    for frame in frames:
        noise = rng.normal(0, 0.2, (8, 3))
        frame.arrays["forces"] += noise - noise.mean(axis=0)
    noise = limits(frames).noise
    assert (noise.evidence, noise.forces_rmse) == ("torque", pytest.approx(0.2, rel=0.15))


def test_the_oracle_proves_why_order_2_misses_ethane_s_twist():
    advice = advise(rattled_ethane(40).frames, cutoff=1.7, layers=2, order=2)
    assert advice.limit in ("order", "cutoff")
    assert advice.places.motions[0].name.startswith("twisting")
    [proof] = advice.proofs
    [shown] = proof.structures
    assert "tensor order 3 and 2 layers" in proof.text
    assert isinstance(shown, Structures) and len(shown.make()) == 2


def test_another_label_is_advised_on_alone():
    frames = []
    for number, frame in enumerate(first("near_angles", 40)):
        gap = float(np.random.default_rng(number).normal())
        frames.append(Frame(frame.graph, properties={**frame.properties, "gap": gap}))
    advice = advise(frames, label="gap")
    assert advice.advice.forces_rmse is None and "meV" not in str(advice).split("Read")[0]
    assert "No linear fit predicts gap much better" in str(advice)


def test_a_large_set_is_sampled_from_end_to_end(write, monkeypatch):
    monkeypatch.setattr(reading, "MOST_FRAMES", 50)
    path = write("a.xyz", "".join(f"1\nenergy={number}\nH 0 0 0\n" for number in range(1000)))
    drawn = reading.draw(path, Hints(), None)
    assert [frame.labels.energy for frame in drawn.frames] == drawn.numbers
    assert (len(drawn.numbers), drawn.seen) == (50, 1000)
    assert np.mean(drawn.numbers) == pytest.approx(500, abs=100)


def metals(count, elements):
    frames = [bulk("Cu") for _ in range(count)]
    for number, atoms in enumerate(frames):
        atoms.numbers[0] = 21 + number % elements
        atoms.info["energy"] = 1.0
    return frames


@pytest.mark.parametrize(
    ("frames", "settings", "message"),
    [
        (metals(5, 1), {}, "at least 20 frames"),
        (metals(30, 9), {}, "up to 8 elements"),
        (30 * [bulk("Cu")], {}, "Advice needs labels"),
        (metals(30, 1), {"order": 7}, "from 0 to 3"),
        (metals(30, 1), {"order": 0, "body_order": 3}, "go together"),
    ],
)
def test_what_cannot_be_advised_on_gets_one_message(frames, settings, message):
    with pytest.raises(InputError, match=message):
        advise(frames, **settings)


def test_gradients_for_forces_are_no_limit_of_the_model(gwl):
    file = HERE / "near_angles.xyz.gz"
    assert "leave out --flip" in gwl("advise", file, "--flip", "forces").refusal()
