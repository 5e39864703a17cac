target: ase.calculators.emt:EMT
