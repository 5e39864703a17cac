import json

import numpy as np
import pytest
import torch
from ase import Atoms, units
from ase.build import bulk, molecule
from ase.calculators.emt import EMT
from ase.calculators.fd import calculate_numerical_forces, calculate_numerical_stress
from ase.io import read, write
from ase.md.verlet import VelocityVerlet

from app import InputError, calculator
from app.config.composer import run_config
from app.families.real import ethane
from app.families.torsion import energy, rattled_ethane
from app.geometry.graph import Graph
from app.geometry.neighbours import connect
from app.subjects.batching import to_batch
from app.subjects.energy import EnergyModel
from app.subjects.energy_calibration import Calibration
from app.subjects.suiting import with_defaults
from app.training.run import run
from app.training.tasks.energy.data import Shares
from app.training.tasks.energy.task import EnergyTask
from tests.places import MODELS, MY_NET

SMALL = "model.num_layers=2 model.width=4 logger=none trainer.enable_progress_bar=false"
SMOOTH = sorted(set(MODELS) - {"gin", "spherenet"})  # SphereNet picks one neighbour for a torsion


def labelled(structures):
    for seed, atoms in enumerate(structures):
        atoms.rattle(0.08, seed=seed)
        atoms.calc = EMT()
        atoms.get_stress() if atoms.pbc.all() else atoms.get_forces()
    return structures


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Crystals with stress and molecules without, of several sizes."""
    path = tmp_path_factory.mktemp("data") / "mixed.xyz"
    crystals = [bulk(z, a=3.9).repeat((1, 1, n)) for z in ("Cu", "Au") for n in (2, 3) * 4]
    write(path, labelled(crystals + [molecule("H2O") for _ in range(5)]))
    return path


def torsion(graph):
    return Atoms(graph.z, graph.pos).get_dihedral(2, 0, 1, 5)


def fit(folder, *words):
    return run(run_config(*" ".join([SMALL, f"trainer.default_root_dir={folder}", *words]).split()))


@pytest.fixture(scope="module")
def fitted(mixed, tmp_path_factory):
    words = f"data=labelled data.path={mixed} data.cutoff=4 trainer.max_epochs=4"
    return (*fit(tmp_path_factory.mktemp("run"), words, "logger=tensorboard"), words)


@pytest.mark.parametrize("name", SMOOTH)
def test_every_network_is_smooth_at_the_cutoff_and_learns_from_forces(name):
    config = run_config(f"model={name}", "model.num_layers=2", "model.width=4").model
    config = with_defaults(config, {"max_radius": 2.0, "normalise": False})
    model = EnergyModel(config, Calibration(2.0, 1.0, 1.0, {1: 0.0}), dtype=torch.float64)
    near = [(0, 0, 0), (-0.7, 0.8, 0), (-0.9, -0.6, 0.3), (-1.6, 1.1, 0.9)]
    graphs = [
        connect(Graph.from_arrays([1] * 5, [*near, (x, 0, 0)]), 2) for x in (2 - 1e-6, 2 + 1e-6)
    ]
    assert len(graphs[0].shift) == len(graphs[1].shift) + 2
    found = model(to_batch(graphs, torch.float64))
    assert found.energy.diff().abs() < 1e-9 and found.forces.abs().max() > 1e-6
    assert torch.allclose(*found.forces.chunk(2), atol=1e-4)
    found.forces.square().sum().backward()
    assert model.head.grad.isfinite().all() and model.head.grad.any()


def test_the_result_has_the_errors_of_the_saved_weights(fitted, mixed):
    _, folder, _ = fitted
    result = json.loads((folder / "result.json").read_text())
    frames, errors = read(mixed, ":"), []
    for atoms in (frames[number] for number in result["test_frames"]):
        label, atoms.calc = (
            atoms.get_potential_energy(),
            calculator(folder / "checkpoints/last.ckpt"),
        )
        errors.append(atoms.get_potential_energy() - label)
    assert result["test"]["energy_rmse"] == pytest.approx(np.sqrt(np.mean(np.square(errors))), 1e-3)
    assert result["test"]["energy_mae"] == pytest.approx(np.abs(errors).mean(), 1e-3)
    assert (folder / "parity.png").exists() and (folder / "oracle").is_dir()


def test_the_calculator_gives_gradients_and_conserves_energy(fitted):
    atoms = bulk("Cu", a=3.8).repeat((2, 1, 2))
    atoms.rattle(0.1)
    atoms.calc = calculator(fitted[1] / "checkpoints/last.ckpt")
    assert np.allclose(atoms.get_forces(), calculate_numerical_forces(atoms), atol=1e-6)
    assert np.allclose(atoms.get_stress(), calculate_numerical_stress(atoms), atol=1e-7)
    before = atoms.get_total_energy()
    VelocityVerlet(atoms, units.fs).run(20)
    assert abs(atoms.get_total_energy() - before) < 1e-3 * atoms.get_kinetic_energy()
    atoms.numbers[0] = 47
    with pytest.raises(InputError, match="knows no Ag"):
        atoms.get_forces()


def test_a_resumed_fit_ends_as_an_unbroken_one(fitted, tmp_path, gwl):
    whole, _, words = fitted
    _, folder = fit(tmp_path, words, "trainer.max_epochs=2")
    assert (
        gwl("train", f"ckpt_path={folder}/checkpoints/last.ckpt", "trainer.max_epochs=4").code == 0
    )
    assert json.loads((folder / "result.json").read_text())["test"] == vars(whole.test)


@pytest.mark.parametrize(
    "words", ["trainer.precision=bf16-mixed", f"model=custom model.target={MY_NET}"]
)
def test_mixed_precision_and_a_user_s_network_fit(mixed, tmp_path, words):
    words = f"data=labelled data.path={mixed} trainer.max_epochs=1 +model.width=4 {words}"
    assert np.isfinite(fit(tmp_path, words)[0].test.forces_rmse)


def test_order_3_learns_the_torsion_that_order_2_is_told_it_cannot(tmp_path):
    words = "data=torsion data.size=100 model.width=8 recipe.average=0.9 recipe.energy_weight=10"
    low, high = (
        fit(tmp_path, words, f"model.max_ell={order} trainer.max_epochs={epochs}")[0]
        for order, epochs in ((2, 1), (3, 25))
    )
    turns = np.radians([torsion(rattled_ethane(100).frames[i].graph) for i in low.test_frames])
    on_test_frames = np.std(0.125 / 2 * np.cos(3 * turns))
    assert low.floor.energy_rmse_in_practice == pytest.approx(on_test_frames, rel=0.1)
    assert "needs tensor order 3 and 2 layers" in str(low)
    assert high.floor.energy_rmse_in_practice == 0 and high.test.energy_rmse < 0.02


def test_a_rigid_scan_has_an_exact_floor(write):
    def frames(turns):
        for graph in map(ethane, turns):
            yield f"8\nenergy={energy(graph.pos):.9f}\n"
            yield from (
                f"{z} {x:.7f} {y:.7f} {h:.7f}\n"
                for z, (x, y, h) in zip(graph.z, graph.pos, strict=True)
            )

    training, test = (
        write(f"{n}.xyz", "".join(frames(t))) for n, t in enumerate([range(5, 60, 10), (0, 60)])
    )
    words = f"data=labelled data.path={training} data.test_path={test} data.cutoff=1.7".split()
    floors = [
        EnergyTask(run_config(*words, f"model.max_ell={L}")).floor.energy_rmse for L in (2, 3)
    ]
    assert floors == pytest.approx([0.0625, 0], abs=1e-6)


def test_twins_stay_on_one_side_of_the_split(mixed, tmp_path):
    write(path := tmp_path / "twice.xyz", 2 * read(mixed, ":"))
    split = EnergyTask(run_config("data=labelled", f"data.path={path}")).plan.split
    parts = [set(part % 21) for part in vars(split).values()]
    assert all(parts) and sum(map(len, parts)) == 21


def test_the_processes_share_each_batch_without_padding():
    shares = [list(Shares(np.arange(7), 3, (3, rank), seed=0)) for rank in range(3)]
    assert sorted(n for own in shares for some, weight in own if weight for n in some) == list(
        range(7)
    )
    for step in zip(*shares, strict=True):
        assert np.mean([len(some) * weight for some, weight in step]) == pytest.approx(1)


FRAME = "2\n{}\nH 0 0 0 {}\nH 0 0 {} {}\n"
WITH_FORCES = "Properties=species:S:1:pos:R:3:forces:R:3 energy=1"


@pytest.mark.parametrize(
    ("comments", "words", "message"),
    [
        ([""] * 4, "", "the label 'energy' is missing"),
        (["energy=1", "energy=2", ""], "data.keep_bad=true", "Frame 2 has no energy"),
        ([WITH_FORCES] * 4, "data.forces_key=f_dft", "has forces under 'f_dft'"),
        ([f"{WITH_FORCES} dft_energy=2"] * 4, "data.energy_key=dft_energy", "forces_key=forces"),
        (["energy=1"] * 4, "data.flip=forces", "data.flip=forces would have no effect"),
        (["energy=1"] * 2, "", "too few different frames"),
        (["energy=1"] * 4, "model=gin", "reads no positions"),
        (["energy=1"] * 4, "data.cutoff=0.5", "No two atoms are within"),
        (["energy=1"] * 4, "recipe=published", "is for the task pair"),
        (["energy=1"] * 4, "data.stress_key=sigma", "has a stress under 'sigma'"),
    ],
)
def test_bad_labels_get_one_message(gwl, write, comments, words, message):
    forces = ["0 0 0" if "forces" in comment else "" for comment in comments]
    rows = enumerate(zip(comments, forces, strict=True))
    path = write("a.xyz", "".join(FRAME.format(c, f, 0.7 + 0.1 * i, f) for i, (c, f) in rows))
    assert message in gwl("train", "data=labelled", f"data.path={path}", *words.split()).refusal()


def test_a_table_of_fits_has_the_floors_above_the_errors(gwl, tmp_path):
    words = "seeds=1 jobs=1 model=schnet data.size=30 trainer.max_epochs=1 output=out"
    printed = gwl("table", "torsion", *words.split()).out
    cells = json.loads((tmp_path / "out/table.json").read_text())["cells"]
    assert "Oracle: floor of IGWL(2)" in printed and (tmp_path / "out/table.png").exists()
    assert [cell["floor_in_practice"] > 0.03 for cell in cells] == [True, False]
