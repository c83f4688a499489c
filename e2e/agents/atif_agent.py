"""An agent whose work and trajectory both come from a script inside the sandbox."""

from pathlib import Path

from harbor.agents.base import BaseAgent


class AtifAgent(BaseAgent):
    @staticmethod
    def name() -> str:
        return "atif-agent"

    def version(self) -> str:
        return "1.0"

    async def setup(self, environment) -> None:
        await environment.upload_file(Path(__file__).with_suffix(".sh"), "/atif_agent.sh")

    async def run(self, instruction, environment, context) -> None:
        task = {"INSTRUCTION": instruction.strip()}
        done = await environment.exec("bash /atif_agent.sh", env=task)
        if done.return_code:
            raise RuntimeError(f"The agent's script failed: {done.stdout}")
