"""Training a network to say which graph of a pair it is looking at."""

from lightning import Callback, Trainer

from app.config.schema import ModelConfig, RunConfig
from app.families.building import make_pair
from app.oracle.bound import BELOW, outcome
from app.subjects.checkpoints import Checkpoint
from app.training.tasks.pair.data import TEST_GRAPHS
from app.training.tasks.pair.fitting import make_modules
from app.training.tasks.pair.oracle_callback import OracleCallback
from app.training.tasks.pair.plan import IN_FLOAT64, PairPlan
from app.training.tasks.pair.result import PairResult


class PairTask:
    def __init__(self, config: RunConfig, saved: Checkpoint | None) -> None:
        pair, model, training = make_pair(config.data), config.model, config.training
        if saved is not None:  # the defaults that follow the pair stay as the run has chosen them
            chosen = saved["hyper_parameters"]
            model = model.changed(**ModelConfig.read(chosen["model"]).arguments)
            training = training.in_precision(chosen["precision"])
        self.plan = plan = PairPlan(model, pair, training)
        self.training, self.notes, self.fingerprint = plan.training, plan.notes, pair.fingerprint()
        if training.precision == "64-true" and not config.training.chooses_its_precision:
            self.notes = [IN_FLOAT64]  # as the run said when it chose that
        self.module, self.data = make_modules(plan.model, pair, plan.training)
        self.callbacks: list[Callback] = [
            OracleCallback(self.data.pair, plan.verdicts, plan.oracle)
        ]
        self.edges_in_a_batch = self.data.batch_size * self.data.pair.graphs[0].edge_index.shape[1]

    def result(self, trainer: Trainer, fitted: dict[str, float], notes: list[str]) -> PairResult:
        plan, accuracy = self.plan, float(trainer.callback_metrics["test_accuracy"])
        standing = outcome(accuracy == 1, plan.oracle.distinguishable)
        return PairResult(
            model=plan.model.name,
            pair=plan.pair.name,
            steps=int(fitted["steps"]),
            test_graphs=TEST_GRAPHS,
            accuracy=accuracy,
            solved=accuracy == 1,
            outcome=standing,
            can_represent=plan.can_represent if standing == BELOW else None,
            cause=plan.cause if standing == BELOW else None,
            oracle=plan.oracle,
            notes=notes,
        )
