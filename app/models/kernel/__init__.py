"""Sums of products in one pass over the edges or nodes, with derivatives of any order.

TFN and MACE spend their time on many small products. Torch would store each of them for every edge,
and the kernel does not. Read the files in this order:

    program.py       what is computed, as a list of terms, and its derivative
    plain.py         a program run in torch: slow, short, and the reference for the rest
    function.py      a program as one step of autograd; the layers call its `run`
    native.py        a program run by the C function in run.c
    compiler.py      compiling run.c on first use, with trial.py to test the library
    availability.py  whether all that works on this machine
"""
