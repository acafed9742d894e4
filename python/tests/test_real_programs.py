"""Programs that others wrote. Each test is skipped if its library is not installed."""

import importlib.util
import json
import pathlib
import subprocess
import sysconfig

import pytest


def needs(module):
    return pytest.mark.skipif(importlib.util.find_spec(module) is None, reason=f"needs {module}")


@pytest.fixture(autouse=True)
def allow_the_libraries_own_warnings(folder):
    del folder.environment["PYTHONWARNINGS"]


def why(folder):
    command = [pathlib.Path(sysconfig.get_path("scripts"), "timertree"), "why", "--json", "t.json"]
    return json.loads(subprocess.check_output(command, cwd=folder.path))


def kinds(folder):
    return {finding["kind"] for finding in why(folder)["findings"]}


VECTOR_ENV = """
    import functools, sys, time
    import gymnasium

    class Slow(gymnasium.Wrapper):
        def __init__(self, number):
            super().__init__(gymnasium.make("CartPole-v1", max_episode_steps=10**6))
            self.number, self.steps = number, 0

        def step(self, action):
            self.steps += 1
            is_late = sys.argv[2] == "rotating" and self.steps % 4 == self.number
            time.sleep(0.04 if is_late else 0.01)
            observation, reward, _, _, info = self.env.step(self.steps % 2)
            self.env.reset()
            return observation, reward, False, False, info

    if __name__ == "__main__":
        makers = [functools.partial(Slow, number) for number in range(4)]
        envs = gymnasium.vector.AsyncVectorEnv(makers, context=sys.argv[1])
        envs.reset(seed=0)
        for _ in range(100):
            envs.step(envs.action_space.sample())
        envs.close()
"""


@needs("gymnasium")
@pytest.mark.parametrize(("method", "plan"), [("fork", "rotating"), ("spawn", "even")])
def test_gymnasium_has_exact_counts_and_a_planted_straggler_is_named(folder, method, plan):
    folder.write("train.py", VECTOR_ENV)
    timed = ["train.Slow.step", "gymnasium.envs.classic_control.CartPoleEnv.step"]
    options = [
        *(f"--time={it}" for it in timed),
        "--wait=multiprocessing.connection.Connection.recv",
    ]
    folder.python("-m", "timertree", "-o", "t.json", *options, "train.py", method, plan)
    profile = folder.profile()
    assert profile.find("workers").count == 4
    assert profile.find("workers", "Slow.step", "CartPoleEnv.step").count == 400
    assert ("rotating_straggler" in kinds(folder)) == (plan == "rotating")


@needs("torch")
def test_a_data_loader_has_exact_counts(folder, method):
    definitions = """
        import torch

        @timertree.timed
        class Images(torch.utils.data.Dataset):
            def __len__(self):
                return 64

            def __getitem__(self, index):
                time.sleep(0.002)
                return torch.full((3, 8, 8), index)
    """
    main = """
        loader = torch.utils.data.DataLoader(Images(), batch_size=8, num_workers=2)
        with timertree.start("t.json"):
            for _ in range(2):
                with timertree.scope("epoch"), timertree.workers("loader"):
                    for batch in loader:
                        work(batch)
    """
    folder.run(main, definitions, method)
    counts = folder.counts()
    assert (counts["epoch/loader"], counts["epoch/loader/Images.__getitem__"]) == (4, 128)
    assert counts["epoch/work"] == 16 and folder.profile().find("epoch", "loader").workers.lost == 0


@needs("torch")
def test_torch_compiles_timed_functions_into_one_graph(folder):
    definitions = """
        import torch

        @timertree.timed
        def double(x):
            return 2 * x

        @timertree.timed
        class Model(torch.nn.Module):
            def forward(self, x):
                return self.shift(double(x))

            def shift(self, x):
                return x + 1
    """
    main = """
        for target, expected in [(Model(), 3), (double, 2), (lambda x: double(x) + 2, 4)]:
            compiled = torch.compile(target, fullgraph=True, backend="eager")
            assert compiled(torch.ones(1)).item() == expected
    """
    folder.run(main, definitions)


# This stands for Unity, and notes each step in a file, which gives the true count.
MOCK_UNITY = """
    import time
    from mlagents_envs.environment import UnityEnvironment
    from mlagents_envs.mock_communicator import MockCommunicator

    class Unity(MockCommunicator):
        def exchange(self, inputs, poll_callback=None):
            if inputs.rl_input.command == 0:
                with open("steps", "a") as file:
                    file.write(".")
            time.sleep(0.002)
            return super().exchange(inputs, poll_callback)

    UnityEnvironment._get_communicator = staticmethod(lambda *_: Unity())

    if __name__ == "__main__":
        import mlagents_envs.env_utils
        from mlagents.trainers.learn import main

        mlagents_envs.env_utils.validate_environment_path = lambda path: path
        mlagents_envs.env_utils.launch_executable = lambda *_: None
        main()
"""
TRAINER_CONFIG = """
    behaviors:
      RealFakeBrain:
        trainer_type: ppo
        hyperparameters: {batch_size: 64, buffer_size: 256}
        max_steps: 1500
        time_horizon: 16
        threaded: %s
"""


@needs("mlagents")
@pytest.mark.parametrize("is_threaded", [False, True])
def test_the_trainer_of_ml_agents_has_exact_counts_for_each_worker(folder, is_threaded):
    folder.write("learn.py", MOCK_UNITY)
    folder.write("config.yaml", TRAINER_CONFIG % is_threaded)
    trainer = ["learn.py", "config.yaml", "--env=mock", "--num-envs=2", "--run-id=run"]
    result = folder.python(
        "-m", "timertree", "--mlagents", "-o", "t.json", *trainer, is_quiet=False
    )
    assert "timertree:" not in result.stderr
    steps = len((folder.path / "steps").read_text())
    for file in ["t.json", "results/run/run_logs/timers.json"]:
        exchange = folder.profile(file).find(
            "run_training.setup", "env", "UnityEnvironment.step", "communicator.exchange"
        )
        assert (
            exchange.count == steps > 400 and exchange.is_wait and exchange.quantile(0.5) > 0.0018
        )
        assert list(exchange.workers.shares) == ["env#0", "env#1"]
