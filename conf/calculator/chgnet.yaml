target: chgnet.model.dynamics:CHGNetCalculator
requires: chgnet
