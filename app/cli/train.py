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
from app.config.schema import RunConfig
from app.config.upgrade import has_header, upgraded
from app.errors import InputError, located, one_line, require_choice
from app.report.text import as_text

# Lightning is slow to import, so each function below imports from `app.training` once it needs to.


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the overrides, and the flags that users know from Hydra."""
    add_overrides(parser, "model", "data", "recipe", "logger")
    add = parser.add_argument
    add("-m", "--multirun", action="store_true", help="run every combination of key=a,b")
    add("-c", "--cfg", choices=["job"], help="print the config, and do not run")
    add("--resolve", action="store_true", help="with --cfg: resolve interpolations")
    add("-p", "--package", metavar="KEY", help="with --cfg: print this section alone")
    add("-cn", "--config-name", metavar="NAME", help="the primary config (default: train)")
    add("-cd", "--config-dir", type=Path, metavar="FOLDER", help="look here before ./conf")


def main(arguments: Namespace) -> int:
    """Print the config, run a sweep or train once. It returns the exit code."""
    words = by_key(arguments.overrides)
    jobs = [words]
    if arguments.multirun:
        jobs = list(combinations(words))
    if arguments.cfg:
        documents = [_as_yaml(arguments, job) for job in jobs]
        print("---\n".join(documents), end="")
        return 0
    if arguments.resolve or arguments.package:
        raise InputError("--resolve and --package need --cfg job.")
    if arguments.multirun:
        return _sweep(arguments, words, jobs)
    return _train_once(as_run(_composed(arguments, words)))


def _train_once(config: RunConfig) -> int:
    from app.training.run import run

    result_and_folder = run(config)
    if result_and_folder is None:  # this is not the first process of the run
        return 0
    result, folder = result_and_folder
    return show(result, False, f"Saved in  {folder}")


def _sweep(arguments: Namespace, words: Words, jobs: list[Words]) -> int:
    """Run each job in turn. A beaten bound decides the exit code, and else a run that failed."""
    from app.training.run import run
    from app.training.sweep import as_its_own_command, sweep_report

    varied_keys = [key for key, word in words.items() if len(choices(word)) > 1]
    runs = []
    for job in jobs:  # all are composed first, so that a mistake shows before the first run
        label = " ".join(f"{key}={value(job[key])}" for key in varied_keys) or "as given"
        with located(label):
            config = as_run(_composed(arguments, job))
        runs.append((label, job, config))

    finished = {}
    errors = {}
    exit_code = 0
    for label, job, config in runs:
        try:
            with as_its_own_command(_command_line(arguments, job)):
                result_and_folder = run(config)
        except InputError as error:  # the other runs go on
            errors[label] = str(error)
            continue
        if result_and_folder is not None:
            finished[label] = result_and_folder
            result, folder = result_and_folder
            print(label)
            exit_code |= show(result, False, f"Saved in  {folder}", "")

    if finished or errors:
        print(as_text(sweep_report(finished, errors)))
    if errors and exit_code == 0:
        return 2
    return exit_code


def _composed(arguments: Namespace, words: Words) -> DictConfig:
    """Apply `words` to the config that the user names, or to a checkpoint's, or to our default."""
    folders = []
    if arguments.config_dir:
        if not arguments.config_dir.is_dir():
            raise InputError(f"There is no config folder {arguments.config_dir}.")
        folders.append(arguments.config_dir)

    if arguments.config_name:
        return _from_file(arguments.config_name.removesuffix(".yaml"), words, folders)
    if "ckpt_path" in words and value(words["ckpt_path"]):
        from app.training.resuming import resumed_config

        return resumed_config(words, folders)
    if "init_from" in words and value(words["init_from"]):
        from app.training.resuming import continued_config

        return continued_config(words, folders)
    return _from_file("train", words, folders)


def _from_file(name: str, words: Words, folders: list[Path]) -> DictConfig:
    """Apply `words` to the primary config `name`. One that a run has saved is not trusted."""
    group, _, stem = name.rpartition("/")
    files = catalogue(group, folders)
    require_choice("config name", stem, files)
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
    """What `--cfg job` prints for one job."""
    config = _composed(arguments, words)
    if arguments.resolve:
        config = OmegaConf.create(resolved(config))
    if arguments.package:
        config = OmegaConf.select(config, arguments.package)
        if not OmegaConf.is_config(config):
            raise InputError(f"The config has no section {arguments.package!r}.")
    return OmegaConf.to_yaml(config)


def _command_line(arguments: Namespace, job: Words) -> list[str]:
    """The command line that runs this job alone."""
    command = sys.argv[:1]
    if sys.argv[1:2] == ["train"]:  # `gwl train`, and not `python train.py`
        command.append("train")
    if arguments.config_name:
        command.append(f"--config-name={arguments.config_name}")
    if arguments.config_dir:
        command.append(f"--config-dir={arguments.config_dir}")
    return [*command, *job.values()]
