"""One function for each way in which a frame can be bad. The gravest come first."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from ase.data import chemical_symbols
from scipy.sparse import csr_array

from app.files.states import numbered_states
from app.geometry.graph import Array
from app.oracle.colours.hashing import combine, shared_classes
from app.scan.contacts import ELEMENTS
from app.scan.dataset import DataSet
from app.scan.faults.peers import LEAST_FRAMES, OUTLIER, Outlier, outliers, spread
from app.scan.readings import LABELS, Has
from app.scan.work import GPA, HARTREE, KCAL, KJ, RYDBERG

ENERGY_UNITS = {"hartree": 1 / HARTREE, "Ry": 1 / RYDBERG, "kcal/mol": KCAL, "kJ/mol": KJ}
ENERGY_UNITS |= {"meV": 1000.0}
LEAST_GAP, LEAST_GAP_AN_ATOM = 0.5, 0.01  # eV; a conformer or a defect can hide in less
LEAST_GAP_UNLIKE = 1.0  # eV an atom, from frames of other compositions
HUGE_FORCE, LEAST_NET_FORCE = 10.0, 0.2  # eV/Å
HUGE_STRESS = 0.1  # eV/Å³
TOUCHING, APART = 1.2, 1.5  # in covalent radii


class Fault(NamedTuple):
    frame: int | np.integer
    reason: str
    size: float = 0.0  # which orders those of one check


@dataclass(frozen=True)
class Checks:
    data: DataSet

    def faults(self) -> list[Fault]:
        """The worst first, each frame once."""
        checks = (
            *(self._not_numbers, self._overlaps, self._unconverged, self._energies),
            *(self._huge_forces, self._unbalanced, self._stresses, self._misfits),
            *(self._unlabelled, self._unseen),
        )
        found: dict[int, Fault] = {}
        for check in checks:
            for fault in sorted(check(), key=lambda fault: -fault.size):
                found.setdefault(int(fault.frame), fault)
        return list(found.values())

    def of_the_whole_set(self) -> list[str]:
        """A factor that most frames lack is no reason to leave any out."""
        return [
            f"In most frames, the {label} and the energies of nearby frames agree only if "
            f"{'they are' if label == 'forces' else 'it is'} {_scaled(factor)}."
            for label, factor in zip(LABELS[1:], self._usual_factors, strict=True)
            if factor != 1
        ]

    @cached_property
    def _groups(self) -> list[Array]:
        data = self.data
        kind = combine(data.invariants.formula, data.frames.dims, numbered_states(data.facts.state))
        return [some for some in shared_classes(kind) if len(some) >= LEAST_FRAMES]

    @cached_property
    def _shape(self) -> Array:
        extent = np.log(0.1 + self.data.readings.extent)
        return np.column_stack([self.data.contacts.crowding, extent])

    @cached_property
    def _shape_and_forces(self) -> Array:
        return np.column_stack([self._shape, np.log(0.01 + self.data.readings.rms_force)])

    @cached_property
    def _usual_factors(self) -> list[float]:
        factors = self.data.readings.misfit[:, 1:]
        factors = factors[np.isfinite(factors[:, 0])]
        found = []
        for column in factors.T:
            values, counts = np.unique(column[column != 1], return_counts=True)
            found.append(float(values[counts.argmax()]) if 2 * counts.sum() > len(column) else 1.0)
        return found

    def _not_numbers(self) -> Iterator[Fault]:
        for frame, label in np.argwhere(self.data.readings.has == Has.NAN):
            yield Fault(frame, f"NaN, infinity or no number in its {LABELS[label]}")

    def _overlaps(self) -> Iterator[Fault]:
        """A dimer curve goes far up its wall on purpose."""
        in_radii, distance = self.data.contacts.tightest.T
        is_close = (distance < 0.35) | ((in_radii < 0.45) & (distance < 0.8))
        for frame in np.flatnonzero(np.where(self.data.frames.size > 2, is_close, distance < 0.1)):
            reason = f"two atoms overlap: they are {distance[frame]:.2f} Å apart"
            yield Fault(frame, reason, -distance[frame])

    def _unconverged(self) -> Iterator[Fault]:
        for frame in np.flatnonzero(self.data.readings.is_unconverged):
            yield Fault(frame, "the file says that its SCF did not converge")

    def _energies(self) -> Iterator[Fault]:
        energy, size = self.data.readings.energy, self.data.frames.size
        for some in self._groups:
            least = max(LEAST_GAP, LEAST_GAP_AN_ATOM * size[some[0]])
            far = outliers(some, energy, self._shape_and_forces)
            far_ones = [one for one in far if abs(energy[one.frame] - one.usual) > least]
            gaps = np.sort([energy[one.frame] - one.usual for one in far_ones])
            for one in far_ones:
                window = energy[one.frame] - one.usual + 4 * one.spread * np.array([-1, 1])
                company = np.ptp(np.searchsorted(gaps, window))
                yield _energy_fault(one, energy[one.frame], company, "frames like it")
        yield from self._energies_by_composition()

    def _energies_by_composition(self) -> Iterator[Fault]:
        """For frames with few others of their formula, against a sum over the atoms."""
        frames, energy = self.data.frames, self.data.readings.energy
        is_rare = np.isfinite(energy)
        known = np.flatnonzero(is_rare)
        for some in self._groups:
            is_rare[some] = False
        if not is_rare.any() or self.data.facts.state[:, 3].any():  # each head has its own zero
            return
        atoms = np.repeat(np.arange(len(frames)), frames.size)
        elements = np.unique(frames.z, return_inverse=True)[1]
        shares = csr_array((1 / frames.size[atoms], (atoms, elements)))
        sample = known[:: 1 + len(known) // 20_000]
        table = shares[sample].toarray()
        # An element of a few frames can take any value, so those frames are not judged.
        is_rare &= shares @ (np.count_nonzero(table, axis=0) < LEAST_FRAMES) == 0
        predicted = shares @ _robust_fit(table, (energy / frames.size)[sample])
        excess = energy / frames.size - predicted
        for one in outliers(known, excess, self._shape_and_forces):
            if is_rare[one.frame] and abs(excess[one.frame] - one.usual) > LEAST_GAP_UNLIKE:
                size = frames.size[one.frame]
                usual = size * (predicted[one.frame] + one.usual)
                whole = Outlier(one.frame, one.peers, usual, size * one.spread)
                yield _energy_fault(whole, energy[one.frame], 1, "its composition")

    def _huge_forces(self) -> Iterator[Fault]:
        largest = self.data.readings.largest_force
        for some in self._groups:
            for one in outliers(some, largest, self._shape):
                usual = largest[one.peers].max()
                if largest[one.frame] > max(HUGE_FORCE, OUTLIER * usual):
                    reason = f"a force of {largest[one.frame]:.3g}, where frames like it have"
                    yield Fault(one.frame, f"{reason} at most {usual:.2g}", largest[one.frame])

    def _unbalanced(self) -> Iterator[Fault]:
        """In a field, or with held atoms, most frames have a net force."""
        readings = self.data.readings
        least = LEAST_NET_FORCE + 0.02 * readings.rms_force * np.sqrt(self.data.frames.size)
        sums = {"its forces sum to": readings.net_force}
        sums["its forces turn the molecule, with a torque over its radius of"] = readings.net_torque
        for words, values in sums.items():
            if len(known := values[np.isfinite(values)]) > 2:
                limit = np.maximum(least, 30 * (usual := np.median(known)))
                for frame in np.flatnonzero(values > limit):
                    reason = f"{words} {values[frame]:.3g}, where the usual is {usual:.1g}"
                    yield Fault(frame, reason, values[frame])

    def _stresses(self) -> Iterator[Fault]:
        mean, norm = self.data.readings.stress.T
        among_all = np.arange(len(norm)), 10 * HUGE_STRESS
        for some, least in (*((some, HUGE_STRESS) for some in self._groups), among_all):
            for one in outliers(some, norm, self._shape_and_forces):
                times = norm[one.frame] / max(one.usual, 1e-4)
                if times > GPA / 5 and norm[one.frame] > least:
                    unit = "GPa" if times < 3 * GPA else "kbar"
                    reason = f"its stress is {times:.0f} times that of frames like it"
                    reason += f", as if in {unit}" if times < 40 * GPA else ""
                    yield Fault(one.frame, reason, times)
        for some in self._groups:
            for one in outliers(some, mean, self._shape_and_forces):
                if abs(one.usual) > 1e-3 and abs(mean[one.frame] + one.usual) < 3 * one.spread:
                    pressures = f"{-mean[one.frame]:.2g}, and frames like it {-one.usual:.2g}"
                    yield Fault(
                        one.frame, f"its stress has the wrong sign: a pressure of {pressures}"
                    )

    def _misfits(self) -> Iterator[Fault]:
        offset, *factors = self.data.readings.misfit.T
        for label, factor, usual in zip(LABELS[1:], factors, self._usual_factors, strict=True):
            for frame in np.flatnonzero(np.abs(factor - 1) > 0) if usual == 1 else ():
                reason = f"its {label} and the energies of nearby frames agree only if"
                verb = "they are" if label == "forces" else "it is"
                yield Fault(frame, f"{reason} {verb} {_scaled(factor[frame])}", np.inf)
        for frame in np.flatnonzero(np.abs(offset) > 0):
            reason = f"its energy is off by {offset[frame]:+.3g}, by nearby frames and the forces"
            yield Fault(frame, reason, abs(offset[frame]))

    def _unlabelled(self) -> Iterator[Fault]:
        """Good sets often have a stress on some frames only, and no force on a lone atom."""
        has, size = self.data.readings.has, self.data.size
        for part in (slice(0, size), slice(size, None)):
            for column, label in enumerate(LABELS[:2]):
                lacks = has[part, column] == Has.NOTHING
                lacks &= (self.data.frames.size[part] > 1) | (label == "energy")
                if 2 * lacks.sum() <= len(lacks):
                    others = np.count_nonzero(has[part, column])
                    for frame in part.start + np.flatnonzero(lacks):
                        yield Fault(frame, f"it has no {label}, which {others:,} others have")

    def _unseen(self) -> Iterator[Fault]:
        frames, contacts, size = self.data.frames, self.data.contacts, self.data.size
        if size == len(frames):
            return
        first = frames.start[size]
        for atom in first + np.flatnonzero(~np.isin(frames.z[first:], frames.z[:first])):
            frame = int(np.searchsorted(frames.start, atom, "right")) - 1
            symbol = chemical_symbols[min(frames.z[atom], ELEMENTS - 1)]
            yield Fault(frame, f"no training frame has the element {symbol}", 1)
        owner = np.repeat(np.arange(len(frames)), contacts.pair_count)
        seen = np.unique(contacts.pair[(owner < size) & (contacts.pair_distance < APART)])
        is_new = (contacts.pair_distance < TOUCHING) & ~np.isin(contacts.pair, seen)
        for frame, pair in zip(owner[is_new], contacts.pair[is_new].tolist(), strict=True):
            names = " and ".join(chemical_symbols[z] for z in divmod(pair, ELEMENTS))
            yield Fault(frame, f"no training frame has {names} in contact")


def _energy_fault(one: Outlier, energy: float, company: int, source: str) -> Fault:
    gap = energy - one.usual
    reason = f"its energy is {energy:.6g}, against {one.usual:.6g} ± {one.spread:.2g} for {source}"
    errors = {unit: abs(energy / factor - one.usual) for unit, factor in ENERGY_UNITS.items()}
    unit = min(errors, key=errors.__getitem__)
    if errors[unit] < min(4 * one.spread, abs(one.usual) / 2):
        reason += f", as if in {unit} and the others in eV"
    elif company >= 3:
        reason += f"; {company:,} frames share that shift, as with a second level of theory"
    return Fault(one.frame, reason, abs(gap))


def _robust_fit(table: Array, values: Array) -> Array:
    """Least absolute deviations, by reweighting."""
    weights = np.ones(len(values))
    for _ in range(30):
        fit = np.linalg.lstsq(table * weights[:, None], values * weights)[0]
        misses = np.abs(values - table @ fit)
        weights = 1 / np.sqrt(np.maximum(misses, 1e-3 * spread(misses) + 1e-9))
    return fit


def _scaled(factor: float) -> str:
    return (
        "of the opposite sign"
        if factor == -1
        else f"multiplied by {factor:.3g}, as for another unit"
    )
