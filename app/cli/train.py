"""Train one model on one pair of graphs, with the oracle's verdict beside the accuracy.

gwl train model=mace data=kchains data.k=6 model.num_layers=4 trainer.devices=2
gwl train ckpt_path=lightning_logs/version_0/checkpoints/last.ckpt trainer.max_epochs=200
"""

from argparse import ArgumentParser, Namespace

from app.cli.arguments import add_overrides


def add_arguments(parser: ArgumentParser) -> None:
    add_overrides(parser, "model", "data", "recipe")


def main(arguments: Namespace) -> int:
    from app.oracle.bound import BEATS
    from app.report.wording import closing_lines
    from app.training.run import run

    result = run(arguments.overrides)
    if result is None:
        return 0
    print("\n".join(closing_lines(result)))
    return int(result["outcome"] == BEATS)
