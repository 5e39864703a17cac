"""Compilers that are missing, odd or broken."""

import ctypes
import inspect
import shutil
import subprocess
import tempfile

import pytest
import torch

from app.models.kernel import availability, compiler, native, trial
from app.models.kernel.compiler import NoKernel, compiled
from tests.models.compilers import needs_cc, needs_compiler

MINGW = "x86_64-w64-mingw32-gcc"


@pytest.fixture
def script(write, monkeypatch):
    """Makes a shell script the compiler."""

    def install(text):
        path = write("my compiler", f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)
        monkeypatch.setenv("CC", str(path))

    return install


@needs_cc
def test_a_compiler_that_is_held_to_c99_works(monkeypatch):
    monkeypatch.setenv("CC", "cc -std=c99 -Werror=implicit-function-declaration")
    assert trial.gives_right_sums(compiled("float"), ctypes.c_float)


@needs_cc
def test_a_compiler_that_cannot_tune_for_this_processor_works(script):
    script('case "$*" in *-march=native*) exit 1;; esac; exec cc "$@" -O0')
    assert trial.gives_right_sums(compiled("double"), ctypes.c_double)


@pytest.mark.skipif(not shutil.which(MINGW), reason="needs MinGW's cross-compiler")
def test_the_kernel_compiles_for_windows(tmp_path):
    [flags] = compiler.flag_sets("win32")
    library = tmp_path / "run.dll"
    command = [MINGW, *flags, "-Werror", "-DREAL=float", compiler.SOURCE, "-o", library]
    subprocess.run(command, check=True)
    assert library.read_bytes().startswith(b"MZ")


@needs_cc
@pytest.mark.parametrize(
    "source",
    [
        "int run(void) { __builtin_trap(); }",
        "int run(void) { return 0; }",
        "void _Exit(int); int run(void) { _Exit(0); }",
        "int another_name;",
        "no C at all",
        compiler.SOURCE.read_text().replace("total[k] +=", "total[k] ="),
    ],
    ids=["crashes", "does nothing", "exits", "lacks the function", "is not made", "sums wrongly"],
)
def test_a_broken_library_is_never_loaded(script, write, source):
    path = write("broken.c", source)
    script(f'for last; do :; done; exec cc -shared -fPIC -DREAL=float "{path}" -o "$last"')
    with pytest.raises(NoKernel, match="no library that works"):
        compiled("float")


@pytest.fixture
def first_use(tmp_path, monkeypatch):
    """What a new run does when a network first asks for the kernel."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.delenv("LOCAL_RANK", raising=False)
    return inspect.unwrap(availability._works)


@pytest.mark.parametrize("command", ["no-such-compiler -O2", "'cc", ""])
def test_a_run_without_a_compiler_says_so_once(first_use, command, monkeypatch, caplog):
    monkeypatch.setenv("CC", command)
    monkeypatch.setenv("PATH", "")
    assert not first_use(torch.float32)
    assert not first_use(torch.float64)
    [note] = caplog.messages
    assert "no C compiler" in note


@needs_compiler
def test_there_is_no_kernel_if_the_private_call_of_autograd_misleads(
    first_use, monkeypatch, caplog
):
    assert availability.is_available(torch.ones(1))
    monkeypatch.setattr(native, "load", lambda dtype: None)
    assert first_use(torch.float32)
    monkeypatch.setattr(torch._C, "_will_engine_execute_node", lambda node: False)
    assert not first_use(torch.float32)
    [note] = caplog.messages
    assert f"torch {torch.__version__}" in note
