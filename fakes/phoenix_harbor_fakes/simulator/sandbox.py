"""A Harbor environment that runs nothing, and grades as the script says."""

import json
import os
import random
from pathlib import Path
from typing import Any

from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import EnvironmentCapabilities

from phoenix_harbor_fakes.simulator.director import director_of
from phoenix_harbor_fakes.simulator.errors import build_exception
from phoenix_harbor_fakes.simulator.offline import offline_variables
from phoenix_harbor_fakes.simulator.outcomes import Phase
from phoenix_harbor_fakes.simulator.sources import write_files

# Harbor imports this module before it fetches tasks, so a plain `harbor run` stays offline too.
os.environ.update(offline_variables(os.environ))

# Resources and network policies are accepted, so that a scenario can vary them.
_CAPABILITIES = EnvironmentCapabilities(
    **dict.fromkeys(EnvironmentCapabilities.model_fields.keys() - {"mounted", "stream"}, True)
)


class ScriptedSandbox(BaseEnvironment):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        trial_folder, task_folder = self.trial_paths.trial_dir, self.environment_dir.parent
        self.director = director_of(trial_folder.parent, task_folder)
        # A separate verifier gets a second sandbox, which carries on the same try.
        self._hosts_the_agent = self.session_id == f"{trial_folder.name}__env"
        if self._hosts_the_agent:
            self.director.assign(trial_folder, task_folder.name)
        self.part = self.director.parts[trial_folder.name]

    @staticmethod
    def type() -> str:
        return "scripted"

    @property
    def capabilities(self) -> EnvironmentCapabilities:
        return _CAPABILITIES

    def raise_scripted_error(self, phase: Phase) -> None:
        outcome = self.part.current
        if outcome.error and outcome.phase == phase:
            raise build_exception(outcome.error, outcome.message)

    async def start(self, force_build: bool) -> None:
        if self._hosts_the_agent:
            await self.director.come_to("start", self.part.slot)
            if self.part.outcome.phase in ("environment", "setup"):
                await self.director.wait_for_turn(self.part.slot)  # the agent will never run
            self.raise_scripted_error("environment")

    async def exec(self, command: str, *args: Any, **kwargs: Any) -> ExecResult:
        if self.trial_paths.test_stdout_path.name in command:
            await self.director.come_to("verifier", self.part.slot)
            self._grade()
        return ExecResult(return_code=0, stdout="", stderr="")

    def _grade(self) -> None:
        outcome, paths = self.part.current, self.trial_paths
        if outcome.verifier_output is not None:
            output = outcome.verifier_output.encode(errors="surrogatepass")
            write_files(paths.verifier_dir, {paths.test_stdout_path.name: output})
        self.raise_scripted_error("verifier")
        reward = outcome.reward
        if outcome.pass_probability is not None:
            draw = random.Random(f"{self.part.step_seed}/reward").random()
            others = reward if isinstance(reward, dict) else {}
            reward = others | {"reward": float(draw < outcome.pass_probability)}
        if reward is not None:
            rewards = json.dumps(reward if isinstance(reward, dict) else {"reward": reward})
            write_files(paths.verifier_dir, {paths.reward_json_path.name: rewards.encode()})

    # The agent and the grading write straight to the trial's folder: there is nothing to move.

    def _validate_definition(self) -> None: ...

    async def _apply_network_policy(self, network_policy: Any) -> None: ...

    async def stop(self, delete: bool) -> None: ...

    async def upload_file(self, source_path: Path | str, target_path: str) -> None: ...

    async def upload_dir(self, source_dir: Path | str, target_dir: str) -> None: ...

    async def download_file(self, source_path: str, target_path: Path | str) -> None: ...

    async def download_dir(self, source_dir: str, target_dir: Path | str) -> None: ...
