"""From an actor to a policy folder, or to a bare model where there is no contract."""

from pathlib import Path

from armada.policy.folder import MODEL_FILE
from armada.policy.graph import chain_model, save_policy
from armada.policy.manifest import Example
from armada_learn.learners.actor import Actor
from armada_learn.learners.environment import Environment

_EXAMPLES = 3


def export_actor(actor: Actor, env: Environment, folder: Path) -> None:
    """The model's actions are in the environment's own range."""
    inputs, operations = env.layout.desired.stop, actor.operations()
    if env.action_middle.any() or (env.action_reach != 1).any():
        operations += [("Mul", [env.action_reach]), ("Add", [env.action_middle])]
    model = chain_model(operations, inputs, env.layout.actions)
    if not (contract := env.offered("contract")):
        (folder / MODEL_FILE).write_bytes(model.SerializeToString())
        return
    states = env.states[:_EXAMPLES].astype(float).round(4)
    actions = env.action_middle + env.action_reach * actor.act(states, explore=False)
    examples = [
        Example(input=state[:inputs], output=action.astype(float).round(6))
        for state, action in zip(states, actions, strict=True)
    ]
    save_policy(folder, contract, model, examples)
