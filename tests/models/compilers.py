"""Marks for the tests that need a C compiler, which gwl-lab itself can do without."""

import shutil

import pytest

from app.models.kernel.compiler import NoKernel, compiler_command


def has_compiler():
    """It does not ask whether the kernel works: a broken kernel must fail, and not skip."""
    try:
        compiler_command()
    except NoKernel:
        return False
    return True


needs_compiler = pytest.mark.skipif(not has_compiler(), reason="needs a C compiler")
needs_cc = pytest.mark.skipif(not shutil.which("cc"), reason="needs the C compiler cc")
