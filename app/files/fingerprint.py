"""All that may be a frame's label, in a form that no rotation or renumbering changes.

Two copies of a structure are one frame only if these agree. Whatever is not known to be
bookkeeping counts, since a twin that is kept in vain costs less than a label that is lost.
"""

import json
import re

import numpy as np

from app.errors import InputError
from app.files import keys
from app.files.formats.typed import is_id
from app.files.frame import Frame
from app.files.values import as_tensor, numeric
from app.geometry.graph import Array, lengths

# These say where a frame comes from, or repeat what its atoms say.
BOOKKEEPING = re.compile(
    r"(md_|sim_)?([cm]?time(stamp)?|temp(erature)?)|(.*_)?((time)?step|frame|weight|path)"
    r"|i|n|no|number|idx|index|iter(ation)?|unnamed: \d+|comment|file|source|date|user|uid"
    r"|last_modified|provenance|metadata|(.*_)?formula(_.*)?|composition(_reduced)?|n_?(atoms|sites)"
    r"|masses|momenta|velo?(cit(y|ies))?|occupancy|bfactor|bonds|initial_\w+|unit_cell"
    r"|type|atomtypes|residue\w+|spacegroup_kinds",
    re.IGNORECASE,
)
# These are bookkeeping only as whole numbers: a `refractive_index` is a label.
COUNTER = re.compile(r".*_(i|idx|ind(ex|ices))", re.IGNORECASE)
XYZ_FLAGS = {"true": "T", "false": "F"}

Fingerprint = dict[str, Array | str]


def fingerprint(frame: Frame) -> Fingerprint:
    """Describe a frame's labels, so that those of two copies of a structure can be compared.

    Returns:
        By key, either numbers `[any]` that may differ by rounding, or a text that must be equal.
    """
    entries: Fingerprint = {}
    for key, value in frame.properties.items():
        numbers = numeric(value)
        if value is None or _is_bookkeeping(str(key), numbers):
            continue
        if numbers is None:
            entries[_usual_name(key)] = _as_text(value)
        elif np.isfinite(numbers).any():
            entries[_usual_name(key)] = _invariants(np.nan_to_num(numbers).ravel())
    for key in frame.arrays:
        if _is_bookkeeping(key, None):
            continue
        try:
            values = np.asarray(frame.arrays[key])
        except InputError:  # a column that should hold numbers, and is broken
            continue
        if values.dtype.kind != "f" or np.isfinite(values).any():
            entries[f"{_usual_name(key)} of the atoms"] = _spread_by_element(values, frame.graph.z)
    return entries


def _is_bookkeeping(key: str, numbers: Array | None) -> bool:
    if is_id(key) or BOOKKEEPING.fullmatch(key):
        return True
    if not COUNTER.fullmatch(key):
        return False
    return numbers is None or bool((numbers == np.round(numbers)).all())


def _usual_name(key: str) -> str:
    """One name for all spellings of a label, such as `energy` for `E`."""
    for name in keys.ALIASES:
        if keys.find({key: None}, name):
            return name
    return str(key).lower()


def _as_text(value: object) -> str:
    """The same text for True as for the T that XYZ has for it."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    text = str(value)
    if isinstance(value, dict | list):
        text = json.dumps(value, default=str)
    return XYZ_FLAGS.get(text.lower(), text)


def _invariants(values: Array) -> Array:
    """The length of a vector, the eigenvalues of a tensor, or else the numbers themselves."""
    if values.size == 3:
        return np.array([lengths(values), 0])
    tensor = as_tensor(values)
    if tensor is None:
        return values
    return np.linalg.eigvalsh((tensor + tensor.T) / 2)


def _spread_by_element(values: Array, z: Array) -> Array | str:
    """How per-atom values are spread over each element's atoms, which a supercell has alike."""
    rows = values.reshape(len(z), -1)
    if rows.dtype.kind not in "biuf":  # texts: the proportions of the different rows
        with_elements = np.column_stack([z.astype(str), rows.astype(str)])
        kinds, counts = np.unique(with_elements, axis=0, return_counts=True)
        proportions = counts // np.gcd.reduce(counts)
        return str([kinds.tolist(), proportions.tolist()])
    rows = np.nan_to_num(rows.astype(float))
    sizes = rows[:, 0] if rows.shape[1] == 1 else lengths(rows)
    spreads = []
    for element in np.unique(z):
        of_element = sizes[z == element]
        spreads += [of_element.min(), of_element.max(), of_element.mean(), of_element.std()]
    return np.array(spreads)
