"""Where the tests find their inputs."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAIRS = ROOT / "tests" / "pairs"
CASES = ROOT / "tests" / "cases"  # a _ref file is the same structure, moved and reordered
BUTENES = [ROOT / "data" / f"{isomer}_butene.xyz" for isomer in ("cis", "trans")]
PERIODIC_PAIR = ROOT / "data" / "periodic_chain_pair.xyz"
MY_NET = f"{ROOT / 'examples' / 'my_net.py'}:MyNet"
PLANTED = ROOT / "tests" / "audit" / "planted.py"
MODELS = sorted({file.stem for file in (ROOT / "conf" / "model").glob("*.yaml")} - {"custom"})
SETS = ROOT / "tests" / "sets"  # in the formats of fitting codes
LABELS = ROOT / "tests" / "labels"  # with labels in other units, under other keys, or with a fault
