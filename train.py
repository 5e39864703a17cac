"""Train a model on a pair of graphs: python train.py model=mace data=kchains"""

import sys

from app.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
