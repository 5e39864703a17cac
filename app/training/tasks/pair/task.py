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
    """The `Task` of telling two graphs apart.

    Args:
        config: The run's config.
        checkpoint: The one that the run resumes from, or None.
    """

    def __init__(self, config: RunConfig, checkpoint: Checkpoint | None) -> None:
        pair = make_pair(config.data)
        model = config.model
        training = config.training
        if checkpoint is not None:  # the defaults that follow the pair stay as the run chose them
            chosen = checkpoint["hyper_parameters"]
            model = model.changed(**ModelConfig.read(chosen["model"]).arguments)
            training = training.in_precision(chosen["precision"])
        plan = PairPlan(model, pair, training)

        self.plan = plan
        self.training = plan.training
        self.notes = plan.notes
        if training.precision == "64-true" and not config.training.chooses_its_precision:
            self.notes = [IN_FLOAT64]  # as the run said when it chose that
        self.fingerprint = pair.fingerprint()
        self.module, self.data = make_modules(plan.model, pair, plan.training)

        pair_as_seen = self.data.pair
        self.callbacks: list[Callback] = [OracleCallback(pair_as_seen, plan.verdicts, plan.oracle)]
        edges_in_a_graph = pair_as_seen.graphs[0].edge_index.shape[1]
        self.edges_in_a_batch = self.data.batch_size * edges_in_a_graph

    def result(self, trainer: Trainer, fitted: dict[str, float], notes: list[str]) -> PairResult:
        """Set the accuracy of the test against what the oracle allows."""
        plan = self.plan
        accuracy = float(trainer.callback_metrics["test_accuracy"])
        solved = accuracy == 1
        standing = outcome(solved, plan.oracle.distinguishable)
        can_represent = None
        cause = None
        if standing == BELOW:
            can_represent = plan.can_represent
            cause = plan.cause
        return PairResult(
            model=plan.model.name,
            pair=plan.pair.name,
            steps=int(fitted["steps"]),
            test_graphs=TEST_GRAPHS,
            accuracy=accuracy,
            solved=solved,
            outcome=standing,
            can_represent=can_represent,
            cause=cause,
            oracle=plan.oracle,
            notes=notes,
        )
