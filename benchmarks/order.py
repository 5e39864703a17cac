"""What the least tensor order costs beside GWL, on the suite: python -m benchmarks.order"""

from functools import partial

import numpy as np

from app.families.suite.catalogue import AXES, SuitePair, suite
from app.oracle.verdicts import judge
from benchmarks.timing import seconds


def ratio(one: SuitePair) -> float:
    """The verdicts with the least order, over the verdicts alone."""
    verdicts = partial(judge, one.pair, one.group)
    return seconds(lambda: verdicts().needs) / seconds(verdicts)


def main() -> None:
    for axis in AXES:
        ratios = list(map(ratio, suite(axis=axis)))
        print(f"{axis}: median {np.median(ratios):.2f}, at most {max(ratios):.2f} times GWL")


if __name__ == "__main__":
    main()
