import numpy as np
import pytest
import torch
from scipy.special import eval_legendre, spherical_jn

from app.models.layers.bases import SphericalBessel, legendre
from app.models.layers.contraction import couplings

ROOTS = [np.pi, 4.493409457909064, 5.763459196894550]  # the first of j_0, j_1 and j_2


def test_spherical_bessel_functions_hold_in_float32_at_short_range():
    length = torch.tensor([0, 1e-3, 0.5, 9.0])
    expected = [
        spherical_jn(ell, root * length.numpy() / 10) / abs(spherical_jn(ell + 1, root))
        for ell, root in enumerate(ROOTS)
    ]
    assert np.allclose(SphericalBessel(3, 6, 10)(length)[:, :, 0].T, expected, atol=1e-5)


def test_legendre_polynomials():
    cosine, ell = torch.linspace(-1, 1, 7, dtype=torch.float64), np.arange(5)
    expected = np.sqrt(2 * ell + 1) * eval_legendre(ell, cosine.numpy()[:, None])
    assert np.allclose(legendre(cosine, 5), expected)


@pytest.mark.parametrize(("degree", "invariants"), [(1, 1), (2, 3), (3, 5), (4, 9)])
def test_the_contraction_has_every_invariant_once(degree, invariants):
    """Of a scalar s, a vector v and a traceless matrix M: s, v·v, tr M², tr M³, vMv and vM²v."""
    assert couplings(2, degree, 0, "O3").shape[1] == invariants
