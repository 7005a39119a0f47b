"""SBX's PPO in environment steps per second, on a batched environment that costs almost nothing."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box
from sbx import PPO
from stable_baselines3.common.vec_env import VecEnv

from peer_scripts import best_rate

ENVIRONMENTS, STEPS = 1024, 32  # of one rollout
OBSERVATIONS, ACTIONS = 18, 4


class Trivial(VecEnv):
    """Endless episodes in which the actions push a decaying state."""

    def __init__(self) -> None:
        super().__init__(ENVIRONMENTS, Box(-10, 10, (OBSERVATIONS,)), Box(-1, 1, (ACTIONS,)))
        self.done = np.zeros(ENVIRONMENTS, bool)
        self.infos: list[dict] = [{} for _ in range(ENVIRONMENTS)]

    def reset(self) -> np.ndarray:
        """Draw the states."""
        shape = (ENVIRONMENTS, OBSERVATIONS)
        self.state = np.random.default_rng(0).standard_normal(shape, np.float32)
        return self.state

    def step_async(self, actions: np.ndarray) -> None:
        """Advance the states. Only the pushed ones decay, or the rest would turn subnormal."""
        self.state = self.state.copy()
        self.state[:, :ACTIONS] += 0.01 * (actions - self.state[:, :ACTIONS])

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict]]:
        """Return observations, rewards, ends and infos."""
        return self.state, -np.square(self.state[:, 0]), self.done, self.infos

    def _nothing(self, *_: Any, **__: Any) -> list[None]:
        return [None] * ENVIRONMENTS

    close = get_attr = set_attr = env_method = env_is_wrapped = _nothing


def measure(seconds: float, repeats: int) -> dict[str, float]:
    """Time rollouts with their updates, leaving compilation out."""
    model = PPO(
        "MlpPolicy",
        Trivial(),
        n_steps=STEPS,
        batch_size=1024,
        n_epochs=4,
        policy_kwargs={"net_arch": [32, 32]},
        seed=0,
    )

    def work() -> None:
        model.learn(ENVIRONMENTS * STEPS, reset_num_timesteps=False, log_interval=None)

    work()  # Updated weights can differ in type from the first ones, and so compile again.
    return {"steps_per_s": best_rate(work, ENVIRONMENTS * STEPS, seconds, repeats)}
