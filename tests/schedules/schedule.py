"""What goes wrong while a job is recorded, and what a user does next."""

from contextlib import contextmanager
from dataclasses import replace

import httpx

from phoenix_harbor_fakes.phoenix import Drop, LoseReply, Status
from phoenix_harbor_fakes.simulator import Cancel, Kill
from tests.analysis.command import ask, run
from tests.conftest import Harness
from tests.plugin.test_wrong_place import rename_dataset

FAULTS = [
    Status(429, retry_after=0),
    Status(500),
    Status(503),
    Drop(),
    LoseReply(),
    LoseReply(Status(504)),
    Status.html(404),
    Status.html(200),
    Status.redirect("http://127.0.0.1/login"),
]


class Schedule:
    """One seed's faults. Phoenix is well except inside `trouble`."""

    def __init__(self, draw, simulator, fake):
        self.draw, self.simulator, self.fake = draw, simulator, fake
        self.record = Harness(simulator, fake.url)
        self.deleted_runs = []
        self._first_names = {}  # of renamed datasets
        self._body_limit = draw.choice([2_000, 10**6])
        self._calm()

    def survive(self, scenario):
        """Runs a job through faults and interrupts, and then records it once in peace."""
        draw, simulator = self.draw, self.simulator
        prepared = simulator.prepare(replace(scenario, interrupt=self.interrupt()))
        earlier_runs = len(self.fake.runs)
        with self.trouble():
            job = simulator.play_sync(prepared, self.plugins(), check=False)
        if not (job.folder / "config.json").exists():
            assert (job.exit_code, len(self.fake.runs)) == (1, earlier_runs)
            job = simulator.play_sync(prepared, self.plugins(), check=False)
        for _ in range(draw.randint(0, 2)):
            with self.trouble(after_meddling=True):
                if job.trials and draw.random() < 0.3:
                    self.try_to_ingest(job.folder)
                else:
                    job = self.resume(job, self.plugins())
        if draw.random() < 0.25:
            job = simulator.resume_sync(job)
            self.ingest(job.folder)
        else:
            job = self.record.resume(job)
        return job

    def check_nothing_is_left(self, *jobs):
        self.fake.requests.clear()
        for job in jobs:
            self.record.resume(job, filter_errors=["NoSuchError"])
            self.ingest(job.folder)
        assert self.fake.requests.writes == []

    def plugins(self):
        plugin = self.record.plugin(retry_seconds=0.1, fail_fast=self.draw.random() < 0.7)
        return [plugin] if self.draw.random() < 0.85 else []

    def interrupt(self):
        draw = self.draw
        if draw.random() < 0.25:
            return None
        moment = draw.choice(["start", "agent", "verifier", "end"])
        return draw.choice([Kill, Kill, Cancel])(moment=moment, nth=draw.randint(1, 6))

    def errors_to_rerun(self):
        return self.draw.choice([["CancelledError"], ["AgentTimeoutError", "RuntimeError"]])

    def resume(self, job, plugins):
        rerun, interrupt = self.errors_to_rerun(), self.interrupt()
        return self.simulator.resume_sync(
            job, plugins, filter_errors=rerun, interrupt=interrupt, check=False
        )

    def ingest(self, *words):
        ask("ingest", *words, "--endpoint", self.fake.url)

    def try_to_ingest(self, *words):
        run("ingest", *words, "--endpoint", self.fake.url, "--retry-seconds", 0.1)

    def first_name(self, dataset):
        return self._first_names.get(dataset.name, dataset.name)

    @contextmanager
    def trouble(self, *, after_meddling=False):
        if after_meddling:
            self._meddle()
        self._disturb()
        yield
        self._calm()

    def _disturb(self):
        fake, draw = self.fake, self.draw
        probability = draw.choice([0, 0.1, 0.25])
        fake.faults.randomly(FAULTS, probability=probability, seed=draw.getrandbits(32))
        if draw.random() < 0.4:
            path = draw.choice(["*/runs", "*_evaluations", "/v1/traces*", "/graphql"])
            fault = draw.choice([Status(400), Status.html(403), Status(500), Drop(), LoseReply()])
            fake.faults.inject(
                fault, None, path, nth=draw.randint(1, 6), times=draw.choice([1, None])
            )
        if draw.random() < 0.3:
            fake.span_queue.hold()

            def restart(request):
                if fake.span_queue.waiting:
                    fake.span_queue.store(fake.span_queue.waiting // 2)
                    fake.lose_memory()

            fake.faults.decide(restart, "POST", "/graphql")

    def _meddle(self):
        """What people and servers do between two runs of a job."""
        fake, draw = self.fake, self.draw
        event = draw.choice(["rename", "delete", "read-only", "full", *["nothing"] * 4])
        if event == "rename" and fake.datasets:
            dataset, name = draw.choice(fake.datasets), f"renamed-{draw.getrandbits(32)}"
            self._first_names[name] = self.first_name(dataset)
            rename_dataset(fake.url, dataset.id, name)
        elif event == "delete" and fake.experiments:
            doomed = draw.choice(fake.experiments)
            self.deleted_runs += doomed.runs
            httpx.delete(
                f"{fake.url}/v1/experiments/{doomed.id}?delete_project=true"
            ).raise_for_status()
        fake.read_only, fake.storage_locked = event == "read-only", event == "full"

    def _calm(self):
        fake = self.fake
        fake.faults.clear()
        fake.restart()
        fake.read_only = fake.storage_locked = False
        fake.faults.limit_body(self._body_limit, "POST", "/v1/traces")
