target: sevenn.calculator:SevenNetCalculator
requires: sevenn
model: 7net-0
