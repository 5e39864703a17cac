"""Train a model on a pair of graphs or on energies, with the oracle's verdict beside its score.

gwl train model=mace data=kchains data.k=6 model.num_layers=4 trainer.devices=2
gwl train model=mace data=labelled data.path=train.xyz data.cutoff=5
gwl train ckpt_path=lightning_logs/version_0/checkpoints/last.ckpt trainer.max_epochs=200
gwl train init_from=lightning_logs/version_0/checkpoints/last.ckpt data.path=more.xyz
gwl train -m model=tfn,mace seed=0,1
"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from app.cli.arguments import add_overrides
from app.cli.console import show
from app.config.catalogue import catalogue
from app.config.composer import as_run, compose, resolved
from app.config.overrides import Words, by_key, choices, combinations, value
from app.config.upgrade import has_header, upgraded
from app.errors import InputError, located, one_line, require_choice
from app.report.text import as_text


def add_arguments(parser: ArgumentParser) -> None:
    add_overrides(parser, "model", "data", "recipe", "logger")
    add = parser.add_argument
    add("-m", "--multirun", action="store_true", help="run every combination of key=a,b")
    add("-c", "--cfg", choices=["job"], help="print the config, and do not run")
    add("--resolve", action="store_true", help="with --cfg: resolve interpolations")
    add("-p", "--package", metavar="KEY", help="with --cfg: print this section alone")
    add("-cn", "--config-name", metavar="NAME", help="the primary config (default: train)")
    add("-cd", "--config-dir", type=Path, metavar="FOLDER", help="look here before ./conf")


def main(arguments: Namespace) -> int:
    words = by_key(arguments.overrides)
    jobs = list(combinations(words)) if arguments.multirun else [words]
    if arguments.cfg:
        print("---\n".join(_as_yaml(arguments, job) for job in jobs), end="")
        return 0
    if arguments.resolve or arguments.package:
        raise InputError("--resolve and --package need --cfg job.")
    if arguments.multirun:
        return _sweep(arguments, words, jobs)
    config = as_run(_composed(arguments, words))
    from app.training.run import run  # Lightning is slow to import

    finished = run(config)
    return 0 if finished is None else show(finished[0], False, f"Saved in  {finished[1]}")


def _sweep(arguments: Namespace, words: Words, jobs: list[Words]) -> int:
    from app.training.run import run
    from app.training.sweep import as_its_own_command, sweep_report

    varied = [key for key, word in words.items() if choices(word)[1:]]
    runs, finished, errors, code = [], {}, {}, 0
    for job in jobs:  # a mistake shows before the first run
        label = " ".join(f"{key}={value(job[key])}" for key in varied) or "as given"
        with located(label):
            runs.append((label, job, as_run(_composed(arguments, job))))
    for label, job, config in runs:
        try:
            with as_its_own_command(_command(arguments, job)):
                done = run(config)
        except InputError as error:  # the other runs go on
            errors[label] = str(error)
            continue
        if done is not None:
            print(label)
            finished[label] = done
            code |= show(done[0], False, f"Saved in  {done[1]}", "")
    if finished or errors:
        print(as_text(sweep_report(finished, errors)))
    return code or (2 if errors else 0)


def _composed(arguments: Namespace, words: Words) -> DictConfig:
    folders = [arguments.config_dir] if arguments.config_dir else []
    if folders and not folders[0].is_dir():
        raise InputError(f"There is no config folder {folders[0]}.")
    if "ckpt_path" in words and value(words["ckpt_path"]) and not arguments.config_name:
        from app.training.resuming import resumed_config

        return resumed_config(words, folders)
    if "init_from" in words and value(words["init_from"]) and not arguments.config_name:
        from app.training.resuming import continued_config

        return continued_config(words, folders)
    name = (arguments.config_name or "train").removesuffix(".yaml")
    *inside, stem = name.split("/")
    require_choice("config name", stem, files := catalogue("/".join(inside), folders))
    file = files[stem]
    settings = _read(file)
    is_in_a_run = stem == "config" and (file.parent / "checkpoints" / "last.ckpt").exists()
    if has_header(file) or is_in_a_run:
        from app.training.stored_config import compose_stored

        return compose_stored(upgraded(settings), file, words, folders)
    if "hydra" in settings:
        print(f"Note: The hydra section of {file} has no effect here.", file=sys.stderr)
    if "defaults" in settings:
        return compose(name, words, folders)
    return compose(upgraded(settings), words, folders)


def _read(file: Path) -> Any:
    """One config file as it stands, with nothing composed or resolved."""
    try:
        settings = OmegaConf.to_container(OmegaConf.load(file), resolve=False)
    except (YAMLError, OmegaConfBaseException, ValueError) as error:
        raise InputError(f"Cannot read the config: {one_line(error)}") from error
    if not isinstance(settings, dict):
        raise InputError(f"Cannot read the config: {file} holds a list, and no keys.")
    return settings


def _as_yaml(arguments: Namespace, words: Words) -> str:
    config = _composed(arguments, words)
    if arguments.resolve:
        config = OmegaConf.create(resolved(config))
    if arguments.package:
        config = OmegaConf.select(config, arguments.package)
        if not OmegaConf.is_config(config):
            raise InputError(f"The config has no section {arguments.package!r}.")
    return OmegaConf.to_yaml(config)


def _command(arguments: Namespace, job: Words) -> list[str]:
    """The command line that runs this job alone."""
    program = sys.argv[:2] if sys.argv[1:2] == ["train"] else sys.argv[:1]
    flags = {"--config-name": arguments.config_name, "--config-dir": arguments.config_dir}
    given = [f"{flag}={value}" for flag, value in flags.items() if value]
    return [*program, *given, *job.values()]
