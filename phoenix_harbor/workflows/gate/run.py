"""Runs a config's job under a gate."""

import shlex
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from phoenix_harbor.analysis.answers.gate import GateAnswer
from phoenix_harbor.analysis.gate import Gate, Terms, require_a_trial
from phoenix_harbor.analysis.load.reader import Reader
from phoenix_harbor.analysis.pooling import spelled_as
from phoenix_harbor.analysis.results import JobResults
from phoenix_harbor.analysis.selection import choose
from phoenix_harbor.analysis.sequential.forecast import gate_forecast
from phoenix_harbor.analysis.sequential.spending import Prices, Spending
from phoenix_harbor.errors import BadInput
from phoenix_harbor.model.records import Json
from phoenix_harbor.output.terminal import Terminal
from phoenix_harbor.source.harness.config_file import read_job_config
from phoenix_harbor.source.tasks.grouping import configured_sources, source_of_dataset
from phoenix_harbor.workflows.gate.progress import progress_of
from phoenix_harbor.workflows.gate.steered_job import SteeredJob
from phoenix_harbor.workflows.harbor_command import Launch, steered_harbor


@dataclass(frozen=True, slots=True, kw_only=True)
class JobRequest:
    """The job to run. None leaves a setting as its config has it."""

    config: Path
    name: str | None
    jobs_dir: Path | None
    slots: int | None
    env_file: Path | None
    recording: Mapping[str, Any] | None  # the plugin's options. None: it is not recorded
    may_ask: bool  # Harbor may put its own questions to the user
    consent: Callable[[str], None]  # is told the cost, and raises to refuse


def run_gate(
    baseline: JobResults, request: JobRequest, terms: Terms, reader: Reader, terminal: Terminal
) -> GateAnswer:
    harness = _harness_of(request.config, reader)
    config = read_job_config(request.config)
    if config.get("source_jobs"):
        raise BadInput(
            f"{request.config} is a regrade or a diff, and a gate needs new attempts. Take "
            "source_jobs out of it, or run it with `harbor run` and use `phoenix-harbor compare`."
        )
    name = request.name or config["job_name"]
    folder = Path(request.jobs_dir or config["jobs_dir"]) / name
    job = SteeredJob(folder, baseline, terms.metric, reader.masker)
    request = replace(request, recording=_recording(request.recording, config))
    _require_own_folder(job, harness)
    job.discard_interrupted_trials()
    is_new = not job.folder.exists()
    try:
        gate, slots = _steer(baseline, request, terms, job, harness, terminal)
    except KeyboardInterrupt:
        if job.has_begun:
            terminal.note(f"Stopped. The same command with --job-name {shlex.quote(name)} goes on.")
        raise
    finally:
        if is_new and not job.has_begun:
            shutil.rmtree(job.folder, ignore_errors=True)

    require_a_trial(gate.schedule)
    [results] = replace(reader, dataset=None, gated_too=True).jobs(str(job.folder))
    if request.recording is not None:
        reader.link_traces(results)
    chosen = job.with_known_names(choose(results, None))
    schedule = gate.schedule
    spent = Prices(schedule.finished, gate.planned).of(
        schedule.counts(), seconds=job.seconds_on_the_clock()
    )
    answer = gate.answer(chosen, spent, _whole_job(gate, slots), replayed=False)
    if schedule.trials >= sum(gate.planned.values()):
        return answer
    words = ["harbor", "job", "resume", "-p", str(job.folder)]
    words += ["--plugin", "phoenix"] * (request.recording is not None)
    return replace(answer, complete_with=shlex.join(words))


def _steer(
    baseline: JobResults,
    request: JobRequest,
    terms: Terms,
    job: SteeredJob,
    harness: str | None,
    terminal: Terminal,
) -> tuple[Gate, int]:
    # Harbor's output is not kept. The job has its own log, and the tables show the raw mean.
    with NamedTemporaryFile(suffix=".log") as log:
        launch = Launch(
            words=_words(request, job.folder),
            log=Path(log.name),
            recording=request.recording,
            may_ask=request.may_ask,
        )
        with steered_harbor(launch, terminal) as harbor:
            planned, slots = job.accept(harbor.offer), harbor.offer.slots
            gate = Gate(spelled_as(baseline, set(planned)), planned, terms)
            job.catch_up(gate.schedule)
            if gate.schedule.is_settled:
                terminal.note(f"The trials that {job.folder} has already settle it. None is run.")
            else:
                request.consent(_forecast(gate, slots))
            job.run(
                harbor,
                gate.schedule,
                harness=harness,
                on_ended=progress_of(gate.schedule, terminal),
            )
    return gate, slots


def _recording(options: Mapping[str, Any] | None, config: Json) -> Mapping[str, Any] | None:
    """Choosing one of the job's own datasets must not put the others' tasks into it."""
    sources = configured_sources(config)
    chosen = options and options.get("dataset")
    if options and chosen and len(sources) > 1 and source_of_dataset(chosen) in sources:
        return {name: value for name, value in options.items() if name != "dataset"}
    return options


def _harness_of(config: Path, reader: Reader) -> str | None:
    if not config.is_file():
        raise BadInput(f"There is no file {config}. Give -c the config that `harbor run -c` takes.")
    [agents] = replace(reader, dataset=None).jobs(str(config), configs_too=True)
    if len(agents) > 1:
        raise BadInput(f"{config} has {len(agents)} agents, and a gate tests one candidate.")
    return agents[0].summary().config_fingerprint


def _require_own_folder(job: SteeredJob, harness: str | None) -> None:
    """Harbor would resume whatever is there, and its trials would pass for the candidate's."""
    way_out = "Give another name with --job-name, or delete that folder."
    if job.saved is None and job.has_begun:
        raise BadInput(f"{job.folder} holds a job that no gate began. {way_out}")
    if job.saved and job.saved.harness != harness:
        raise BadInput(f"The trials in {job.folder} ran with another harness. {way_out}")


def _words(request: JobRequest, folder: Path) -> list[str]:
    flags = {
        "--config": request.config,
        "--job-name": folder.name,
        "--jobs-dir": folder.parent,
        "--n-concurrent": request.slots,
        "--env-file": request.env_file,
    }
    words = ["run", *(f"{flag}={value}" for flag, value in flags.items() if value is not None)]
    return words if request.may_ask else [*words, "--yes"]


def _forecast(gate: Gate, slots: int) -> str:
    likely = gate_forecast(gate.rehearsal, gate.history, gate.prices, slots)
    done, limits = gate.schedule.trials, gate.terms.limits
    bounds = [f"{limits.trials} trials"] * (limits.trials is not None)
    bounds += [f"${limits.dollars or 0:,.2f}"] * (limits.dollars is not None)
    return "\n".join(
        [
            *[f"{done} trial(s) are done already."] * bool(done),
            f"Expected: about {likely}, {slots} at a time, at the baseline's prices.",
            f"The whole job, which it never exceeds: {gate.prices.of(gate.planned, slots=slots)}.",
            *[f"It stops at {' or '.join(bounds)} at the latest."] * bool(bounds),
        ]
    )


def _whole_job(gate: Gate, slots: int) -> Spending:
    """At the baseline's prices, scaled by how the chosen trials compared with them."""
    counts = gate.schedule.counts()
    paid, usual = (p.of(counts) for p in (Prices(gate.schedule.finished, counts), gate.prices))
    whole = gate.prices.of(gate.planned, slots=slots)

    def scaled(figure: float | None, now: float | None, before: float | None) -> float | None:
        return figure * now / before if figure is not None and now is not None and before else None

    return Spending(
        whole.trials,
        scaled(whole.dollars, paid.dollars, usual.dollars),
        scaled(whole.minutes, paid.minutes, usual.minutes),
    )
