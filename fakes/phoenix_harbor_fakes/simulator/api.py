"""The public names."""

from phoenix_harbor_fakes.simulator.atif import Logs, generate_logs
from phoenix_harbor_fakes.simulator.command import HarborProcess
from phoenix_harbor_fakes.simulator.gates import Gate
from phoenix_harbor_fakes.simulator.outcomes import Crash, Finish, Outcome, Timeout, Trajectory
from phoenix_harbor_fakes.simulator.results import (
    JobFailed,
    JobResult,
    StepResult,
    TrialResult,
    read_trials,
)
from phoenix_harbor_fakes.simulator.rules import At, Cancel, Interrupt, Kill, Trial
from phoenix_harbor_fakes.simulator.scenario import Agent, Scenario, ScenarioError
from phoenix_harbor_fakes.simulator.simulator import PreparedJob, Simulator
from phoenix_harbor_fakes.simulator.tasks import Dataset, Step, Task
from phoenix_harbor_fakes.simulator.tools import default_tools

__all__ = [
    "Agent",
    "At",
    "Cancel",
    "Crash",
    "Dataset",
    "Finish",
    "Gate",
    "HarborProcess",
    "Interrupt",
    "JobFailed",
    "JobResult",
    "Kill",
    "Logs",
    "Outcome",
    "PreparedJob",
    "Scenario",
    "ScenarioError",
    "Simulator",
    "Step",
    "StepResult",
    "Task",
    "Timeout",
    "Trajectory",
    "Trial",
    "TrialResult",
    "default_tools",
    "generate_logs",
    "read_trials",
]
