"""Train a model on a pair of graphs, with the oracle's verdict beside the accuracy.

gwl train model=mace data=kchains data.k=6 model.num_layers=4 trainer.devices=2
gwl train ckpt_path=lightning_logs/version_0/checkpoints/last.ckpt trainer.max_epochs=200
gwl train -m model=tfn,mace seed=0,1
"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from omegaconf import OmegaConf

from app.cli.arguments import add_overrides
from app.config.composer import Composer, resolved
from app.config.overrides import Settings, combinations, parse_overrides
from app.config.schema import RunConfig
from app.errors import InputError, located


def add_arguments(parser: ArgumentParser) -> None:
    add_overrides(parser, "model", "data", "recipe", "logger")
    add = parser.add_argument
    add("-m", "--multirun", action="store_true", help="run every combination of key=a,b")
    add("-c", "--cfg", choices=["job"], help="print the config, and do not run")
    add("--resolve", action="store_true", help="with --cfg: resolve interpolations")
    add("-p", "--package", metavar="KEY", help="with --cfg: print this section alone")
    add("-cn", "--config-name", metavar="NAME", help="the primary config (default: train)")
    add(
        "-cd",
        "--config-dir",
        "-cp",
        "--config-path",
        type=Path,
        metavar="FOLDER",
        help="look here before ./conf",
    )


def main(arguments: Namespace) -> int:
    settings = parse_overrides(arguments.overrides)
    jobs = list(combinations(settings)) if arguments.multirun else [settings]
    if arguments.cfg:
        print("---\n".join(_as_yaml(arguments, job) for job in jobs), end="")
        return 0
    if arguments.resolve or arguments.package:
        raise InputError("--resolve and --package need --cfg job.")
    if arguments.multirun:
        return _sweep(arguments, settings, jobs)

    from app.oracle.bound import BEATS
    from app.report.run import closing_lines
    from app.training.run import run

    finished = run(_run_config(arguments, settings), _note)
    if finished is None:
        return 0
    print("\n".join(closing_lines(*finished)))
    return int(finished[0].outcome == BEATS)


def _sweep(arguments: Namespace, settings: Settings, jobs: list[Settings]) -> int:
    from app.oracle.bound import BEATS
    from app.report.run import Job, closing_lines, sweep_lines
    from app.training.run import run
    from app.training.sweep import as_its_own_command

    varied = [key for key, setting in settings.items() if setting.is_sweep]
    labels = [" ".join(f"{key}={job[key].typed}" for key in varied) or "as given" for job in jobs]
    configs = []
    for label, job in zip(labels, jobs, strict=True):  # a mistake shows before the first run
        with located(label):
            configs.append(_run_config(arguments, job))
    done: list[Job] = []
    for label, job, config in zip(labels, jobs, configs, strict=True):
        try:
            with as_its_own_command(_command(arguments, job)):
                finished = run(config, _note)
        except InputError as error:  # the other runs go on
            done.append(Job(label, error=str(error)))
            continue
        if finished is not None:
            print("\n".join([label, *closing_lines(*finished), ""]), flush=True)
            done.append(Job(label, *finished))
    if done:
        print("\n".join(sweep_lines(done)))
    if any(job.result and job.result.outcome == BEATS for job in done):
        return 1
    return 2 if any(job.error for job in done) else 0


def _composer(arguments: Namespace) -> Composer:
    folder = arguments.config_dir
    if folder is not None and not folder.is_dir():
        raise InputError(f"There is no config folder {folder}.")
    return Composer(arguments.config_name or "train", [folder] if folder else [])


def _resumes_saved_config(arguments: Namespace, settings: Settings) -> bool:
    names_a_checkpoint = "ckpt_path" in settings and settings["ckpt_path"].value is not None
    return names_a_checkpoint and arguments.config_name is None


def _run_config(arguments: Namespace, settings: Settings) -> RunConfig:
    if not _resumes_saved_config(arguments, settings):
        return _composer(arguments).run_config(settings)
    from app.training.resuming import resumed_config

    return resumed_config(_composer(arguments), settings)


def _as_yaml(arguments: Namespace, settings: Settings) -> str:
    if _resumes_saved_config(arguments, settings):
        config = OmegaConf.create(_run_config(arguments, settings).composed)
    else:
        config = _composer(arguments).compose(settings)
    if arguments.resolve:
        config = OmegaConf.create(resolved(config))
    if arguments.package:
        config = OmegaConf.select(config, arguments.package)
        if not OmegaConf.is_config(config):
            raise InputError(f"The config has no section {arguments.package!r}.")
    return OmegaConf.to_yaml(config)


def _command(arguments: Namespace, job: Settings) -> list[str]:
    """The command line that runs this job alone."""
    program = sys.argv[:2] if sys.argv[1:2] == ["train"] else sys.argv[:1]
    flags = {"--config-name": arguments.config_name, "--config-dir": arguments.config_dir}
    given = [f"{flag}={value}" for flag, value in flags.items() if value]
    return [*program, *given, *map(str, job.values())]


def _note(text: str) -> None:
    print(f"Note: {text}", file=sys.stderr)
