"""The algorithms' names, every hyperparameter, and what an environment may say of its goals."""

from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

from numpy.typing import ArrayLike
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from armada.documents import Section

Share = Annotated[float, Field(ge=0, le=1)]
Sampling = Literal["desired", "universal", "partial", "adaptive"]


class Algorithm(NamedTuple):
    is_contrastive: bool = False
    relabels: bool = False
    goals: Sampling = "desired"
    repeats_episodes: bool = False
    weights_contacts: bool = False


ALGORITHMS = {
    "sac": Algorithm(),
    "sac-her": Algorithm(relabels=True),
    "sac-universal": Algorithm(goals="universal"),
    "sac-partial": Algorithm(goals="partial"),
    "sac-her-universal": Algorithm(relabels=True, goals="universal"),
    "sac-her-partial": Algorithm(relabels=True, goals="partial"),
    "goats": Algorithm(relabels=True, goals="adaptive"),
    "crl": Algorithm(is_contrastive=True),
    "crtr": Algorithm(is_contrastive=True, repeats_episodes=True),
    "iwr": Algorithm(is_contrastive=True, repeats_episodes=True, weights_contacts=True),
}


@dataclass(frozen=True)
class GoalFactor:
    """Some columns of a goal, with the box of its easy values and that of its desired ones."""

    columns: slice
    easy_low: ArrayLike
    easy_high: ArrayLike
    low: ArrayLike
    high: ArrayLike


class Settings(Section):
    """An environment's `training_defaults` override these, and `--set` overrides both."""

    num_envs: PositiveInt = 32
    random_steps: NonNegativeInt = 5000  # Of uniform actions, before the first update.
    steps_per_update: PositiveFloat = 4
    replay_steps: Annotated[int, Field(ge=2000)] = 500_000
    batch: Annotated[int, Field(ge=2)] = 128
    eval_episodes: PositiveInt = 200

    width: PositiveInt = 128
    depth: PositiveInt = 2  # Hidden layers.
    layer_norm: bool = True  # In the critics.
    bfloat16: bool = True  # For the hidden layers' updates, where the processor has it.
    goal_gain: PositiveFloat = 10  # Of the clipped copy of the normalised goal error.

    discount: Annotated[float, Field(gt=0, lt=1)] = 0.98
    critic_rate: PositiveFloat = 1e-3
    actor_rate: PositiveFloat = 1e-3
    decay_share: Share = 0.3  # Over this last share of a run, the rates fall to a twentieth.
    actor_every: PositiveInt = 2  # Critic updates for each of the actor's.
    initial_temperature: PositiveFloat = 0.1
    target_entropy: float = -1  # For each dimension of the action.

    # SAC and HER.
    target_rate: Share = 0.01
    n_step: PositiveInt = 1  # Only where nothing is relabelled.
    relabel_share: Share = 0.8
    clip_targets: bool = True  # With HER: to the returns that the rewards seen allow.

    # GOATS.
    mixture: bool = False  # After the first factor, draw easy or desired goals and none between.
    stages: PositiveInt = 10
    mastery: Share = 0.6  # Of the last 50 episodes, to pass a stage.
    curriculum_share: Annotated[float, Field(gt=0, le=1)] = 0.6  # Of the run, at most.

    # CRL, CRTR and IWR.
    embedding: PositiveInt = 32
    energy: Literal["distance", "dot"] = "distance"
    logsumexp_penalty: NonNegativeFloat = 0.01
    shuffled_goal_share: Share = 0.5  # Of the actor's goals; the rest are its own futures.
    repeats: PositiveInt = 8  # Anchors from each episode of a batch.
    threshold: PositiveFloat = 1.5  # Where the weight peaks, in touching distances.
    sigma: PositiveFloat = 0.5  # The weight's width, in thresholds.
    weight_floor: PositiveFloat = 0.05
    # For an environment that reports no contact distance: the first column of the observation
    # that holds the effector's position, and its distance from the achieved goal when they touch.
    effector_column: NonNegativeInt | None = None
    touching_m: PositiveFloat | None = None
