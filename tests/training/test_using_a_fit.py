"""The wall, charge and spin, the report, `gwl test` and `init_from`."""

import json

import numpy as np
import pytest
import torch
from ase import Atoms
from ase.calculators.fd import calculate_numerical_forces, calculate_numerical_stress
from ase.calculators.singlepoint import SinglePointCalculator
from ase.io import read, write
from hypothesis import given
from hypothesis import strategies as st

from app import InputError, calculator
from app.config.composer import run_config
from app.geometry.graph import Graph
from app.geometry.neighbours import connect
from app.subjects.batching import to_batch
from app.subjects.energy import EnergyModel
from app.subjects.energy_calibration import Calibration
from app.subjects.suiting import with_defaults
from app.subjects.wall import Wall, zbl
from tests.places import MODELS
from tests.training.small_runs import CRYSTALS, FIT, HERE

SMALL = "model=schnet model.num_layers=1 model.width=4 data=labelled data.cutoff=3 data.within=0"


def dimers(symbols, distances):
    graphs = (Graph.from_arrays(symbols, [(0, 0, 0), (0, 0, r)]) for r in distances)
    return [connect(graph, 3.0) for graph in graphs]


@given(st.integers(1, 94), st.integers(1, 94), st.floats(0.5, 3.0))
def test_the_wall_rises_inside_the_shortest_contact_and_ends_as_zbl(first, second, contact):
    wall = Wall([[first, second, contact]], cutoff=3.0)
    distances = float(wall.foot[second, first]) * np.linspace(1.1, 0.1, 11)
    energy, shift = wall(to_batch(dimers([first, second], distances), torch.float64))
    assert distances[0] < contact and energy[0] == 0 and not shift[:2].any()
    assert (energy[1:].diff() > 0).all()
    charges = torch.tensor([[first], [second]], dtype=torch.float64)
    assert energy[-1] == pytest.approx(float(zbl(torch.tensor(distances[-1:]), charges)), rel=1e-6)


@pytest.mark.parametrize("name", sorted(set(MODELS) - {"gin"}))
def test_every_network_hears_the_charge_and_nothing_from_behind_the_wall(name):
    config = run_config(f"model={name}", "model.num_layers=1", "model.width=4").model
    config = with_defaults(config, {"max_radius": 3.0, "normalise": False})
    calibration = Calibration(3.0, 1.0, 1.0, {6: 0.0}, [[6, 6, 1.4]], [], {"charge": [0.0, 0.0]})
    model = EnergyModel(config, calibration, dtype=torch.float64).eval()
    batch = to_batch(dimers([6, 6], [1.4, 1.0, 0.3, 0.1]), torch.float64)
    of_the_network = model(batch).energy - model.wall(batch)[0]
    bond, squeezed, close, closer = of_the_network.tolist()
    assert abs(close - closer) < 0.02 * abs(bond - squeezed)

    for key, weight in model.named_parameters():
        if ".inputs." in key:
            torch.nn.init.normal_(weight)
    neutral = model(batch).forces
    batch.charge = batch.charge + 1
    assert model.bound.sees_state and not torch.allclose(model(batch).forces, neutral)


def test_forces_and_stress_are_gradients_inside_the_wall(finished):
    atoms = read(CRYSTALS)
    atoms.set_cell(0.7 * atoms.cell, scale_atoms=True)
    atoms.calc = calculator(finished(FIT).checkpoint)
    assert atoms.get_potential_energy() > 10
    assert np.allclose(atoms.get_forces(), calculate_numerical_forces(atoms, 1e-5), atol=1e-4)
    assert np.allclose(atoms.get_stress(), calculate_numerical_stress(atoms), atol=1e-4)


def ions(path):
    """The cation lies 10 eV higher, with a longer bond. `spin` counts unpaired electrons."""
    frames = []
    for distance in np.linspace(0.7, 1.3, 9):
        for charge in (0, 1):
            atoms = Atoms("H2", [(0, 0, 0), (0, 0, distance)])
            atoms.info = {"charge": charge, "spin": charge, "config_type": f"charge {charge}"}
            stretch = distance - 0.8 - 0.3 * charge
            forces = np.outer([1, -1], [0, 0, 4 * stretch])
            energy = 10 * charge + 2 * stretch**2
            atoms.calc = SinglePointCalculator(atoms, energy=energy, forces=forces)
            frames.append(atoms)
    write(path, frames)
    return f"data.path={path}", f"data.test_path={path}"


def test_charge_and_spin_are_fitted_and_taken_from_the_atoms(train):
    run = train(SMALL, *ions("ions.xyz"), "trainer.max_epochs=60")
    assert run.result["test"]["energy_rmse"] < 0.1 and run.result["floor"]["energy_rmse"] == 0
    assert sorted(row["frames"] for row in run.result["by_config_type"]) == [9, 9]

    atoms = Atoms("H2", [(0, 0, 0), (0, 0, 0.95)], calculator=calculator(run.checkpoint))
    neutral = atoms.get_potential_energy()
    assert atoms.get_forces()[0, 2] > 0
    twice = atoms + Atoms("H2", atoms.positions + 40)
    assert atoms.calc.get_potential_energy(twice) == pytest.approx(2 * neutral, abs=1e-9)
    for info in ({"charge": 1}, {"charge": 1, "spin": 1}, {"multiplicity": 2}):
        atoms.info = info
        assert atoms.get_potential_energy() - neutral == pytest.approx(10, abs=0.2)
        assert atoms.get_forces()[0, 2] < 0
    for info in ({"charge": -1}, {"charge": 1, "spin": 0}):
        atoms.info = info
        with pytest.raises(InputError, match="and not to charge"):
            atoms.get_potential_energy()
    atoms.info = {"charge": "one"}
    with pytest.raises(InputError, match="must be a number"):
        atoms.get_potential_energy()


def test_a_charge_and_a_zero_of_energy_that_a_fit_knows_nothing_of_are_named(finished, gwl):
    checkpoint = finished(FIT).checkpoint
    frames = read(CRYSTALS, ":")
    for atoms in frames:
        atoms.info["charge"] = 1
        atoms.calc.results["free_energy"] -= 50 * len(atoms)
    write("ions.xyz", frames)
    notes = " ".join(json.loads(gwl("test", str(checkpoint), "ions.xyz", "--json").out)["notes"])
    assert "20 frames with a charge" in notes and "another zero of energy" in notes
    with pytest.warns(UserWarning, match="no charges"):
        calculator(checkpoint).get_potential_energy(frames[0])


def test_a_network_that_is_not_told_has_the_states_as_its_floor(train):
    run = train(SMALL, *ions("ions.xyz"), "trainer.max_epochs=1", "model.bound.sees_state=false")
    assert run.result["floor"]["energy_rmse"] == pytest.approx(5, abs=0.2)
    assert any("charge and spin" in note for note in run.result["notes"])


def test_the_errors_by_part_and_element_are_those_of_the_calculator(finished):
    run = finished(FIT)
    frames = read(CRYSTALS, ":")
    fitted = calculator(run.checkpoint)
    per_atom = [
        (fitted.get_potential_energy(a) - a.get_potential_energy()) / len(a) for a in frames
    ]
    parts = run.result["frames"]
    squares = sum(parts[part] * run.result[part]["energy_rmse_per_atom"] ** 2 for part in parts)
    assert squares == pytest.approx(np.sum(np.square(per_atom)), rel=1e-3)
    for row in run.result["by_element"]:
        tested = [frames[number] for number in run.result["test_frames"]]
        misses = [
            (fitted.get_forces(a) - a.get_forces())[a.symbols == row["element"]] for a in tested
        ]
        assert row["forces_rmse"] == pytest.approx(np.sqrt(np.mean(np.vstack(misses) ** 2)), 1e-3)
    assert 0 < run.result["late_gain"] < 1


def test_a_checkpoint_is_scored_on_another_file(finished, gwl, tmp_path):
    run = finished(FIT)
    frames = read(CRYSTALS, ":")
    write("held.xyz", [frames[number] for number in run.result["test_frames"]])
    result = json.loads(gwl("test", str(run.checkpoint), "held.xyz", "--json", "output=out").out)
    assert result["test"] == pytest.approx(run.result["test"], rel=1e-3)
    assert result == json.loads((tmp_path / "out/result.json").read_text()) and not result["notes"]

    whole = json.loads(gwl("test", str(run.checkpoint), str(CRYSTALS), "--json").out)
    assert "trained on 16 frames" in whole["notes"][0]
    assert "no potential" in gwl("test", str(HERE / "format_4_tfn.ckpt"), "held.xyz").refusal()
    assert "data.cutoff" in gwl("test", str(run.checkpoint), "held.xyz", "data.cutoff=2").refusal()


def test_a_fit_goes_on_with_more_frames_and_never_scores_those_it_has_learnt(train, gwl):
    frames = read(CRYSTALS, ":")
    write("few.xyz", frames[:12])
    first = train(FIT, "data.path=few.xyz", "trainer.max_epochs=8")
    for atoms in frames:
        atoms.calc.results["free_energy"] += 100 * len(atoms)
    write("all.xyz", frames[::-1])
    words = f"init_from={first.checkpoint}", "data.path=all.xyz", "recipe.lr=1e-9"
    second = train("trainer.max_epochs=1", *words)

    old_test_frames = {19 - number for number in first.result["test_frames"]}
    assert {number for number in second.result["test_frames"] if number >= 8} == old_test_frames
    before, after = (calculator(run.checkpoint) for run in (first, second))
    assert np.allclose(after.get_forces(frames[0]), before.get_forces(frames[0]), atol=1e-4)
    assert second.result["test"]["energy_rmse"] < 1
    assert "model.width=8 conflicts" in gwl("train", *words, "model.width=8").refusal()

    first.checkpoint.unlink()
    resumed = train("trainer.max_epochs=2", f"ckpt_path={second.checkpoint}")
    assert resumed.result["steps"] == 8


def test_a_fit_of_format_version_4_can_be_gone_on_from(train):
    run = train(
        "trainer.max_epochs=1", f"init_from={HERE}/format_4_fit.ckpt", f"data.path={CRYSTALS}"
    )
    assert any("which frames it was trained on" in note for note in run.result["notes"])
