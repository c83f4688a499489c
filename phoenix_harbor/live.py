"""Records a job while Harbor runs it, and tells the user how that went."""

from __future__ import annotations

import asyncio
import shlex
from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress
from typing import TYPE_CHECKING, Any, Self

from phoenix_harbor.connection import Connection
from phoenix_harbor.phoenix.client import Phoenix
from phoenix_harbor.phoenix.links import experiment_link
from phoenix_harbor.recorder.datasets import Sync
from phoenix_harbor.recorder.lock import sole_recorder
from phoenix_harbor.recorder.recorder import Recorder
from phoenix_harbor.records import Memo, Plan
from phoenix_harbor.settings import Settings
from phoenix_harbor.source.lifecycle import JobFollower
from phoenix_harbor.source.live import plan_of
from phoenix_harbor.source.memo import read_memo, write_memo
from phoenix_harbor.terminal import Terminal

if TYPE_CHECKING:
    from harbor.job import Job

_FLUSH_SECONDS = 4
_NOTICE_SECONDS = 5


class LiveRecording:
    def __init__(
        self,
        plan: Plan,
        settings: Settings,
        url: str,
        recorder: Recorder,
        terminal: Terminal,
        resources: AsyncExitStack,
    ) -> None:
        self._plan = plan
        self._settings = settings
        self._url = url
        self._recorder = recorder
        self._terminal = terminal
        self._resources = resources
        self._awaited = {slot.name: slot for slot in plan.slots}

    @classmethod
    async def start(cls, job: Job, options: Mapping[str, Any], terminal: Terminal) -> Self:
        async with AsyncExitStack() as resources:
            resources.enter_context(sole_recorder(job.job_dir))
            memo = read_memo(job.job_dir, str(job.id))
            settings = Settings.load(options, memo.options)
            connection = Connection.resolve(settings)
            terminal.hide(connection.secrets)
            plan = plan_of(job, settings, memo, terminal.warn)
            terminal.hide(plan.secrets)
            phoenix = Phoenix(connection, settings.retry_seconds)
            await resources.enter_async_context(phoenix)
            await phoenix.server_version()
            follower = JobFollower()
            recorder = await Recorder.open(
                phoenix, plan, settings, terminal, sync=Sync.MIRROR, read=follower.read
            )
            resources.push_async_callback(recorder.aclose)
            recorder.admit(plan.slots, memo.repetitions)
            for conflict in recorder.failures.values():
                raise conflict
            write_memo(plan.folder, _memo(plan, settings, recorder, memo, terminal))
            recording = cls(plan, settings, connection.url, recorder, terminal, resources.pop_all())
        recording._begin(job, follower)
        return recording

    def _begin(self, job: Job, follower: JobFollower) -> None:
        self._terminal.say(f"Recording in Phoenix, in the dataset {self._plan.collection.name!r}:")
        for tally in self._recorder.tallies.values():
            self._terminal.say(f"  {tally.name}\n    {tally.link}")
        follower.follow(
            job,
            kept=[slot.name for slot in reversed(self._plan.slots) if slot.trial_id],
            settled=self._on_settled,
            must_stop=lambda: self._settings.fail_fast and bool(self._recorder.failures),
            cut_short=self._on_cut_short,
        )

    async def finish(self) -> None:
        async with self._resources:
            for name in list(self._awaited):
                self._on_settled(name)
            if not self._settings.fail_fast:
                self._recorder.retry_after_outage()
            waiting = "Harbor is done. Waiting for Phoenix to store the rest."
            notice = asyncio.get_running_loop().call_later(
                _NOTICE_SECONDS, self._terminal.say, waiting
            )
            self._resources.callback(notice.cancel)
            await self._recorder.drain()
        self._report()

    def _on_settled(self, name: str) -> None:
        slot = self._awaited.pop(name, None)
        # An interrupt between two tries leaves no result.
        if slot and (slot.folder / "result.json").exists():
            self._recorder.submit(slot)

    async def _on_cut_short(self, by_us: bool) -> None:
        if by_us:
            await self.finish()
            return
        async with self._resources:
            with suppress(TimeoutError):
                async with asyncio.timeout(_FLUSH_SECONDS):
                    await self._recorder.drain()
        recorded = self._recorder.recorded
        if len(self._awaited) == len(self._plan.slots):
            return
        self._terminal.say(
            f"The job was cut short with {recorded} of {len(self._plan.slots)} trials in Phoenix. "
            f"To go on:\n  {self._resume_command()}"
        )

    def _report(self) -> None:
        recorder, terminal = self._recorder, self._terminal
        terminal.say("Recorded in Phoenix:")
        for tally in recorder.tallies.values():
            terminal.say(f"  {tally.name}\n    {tally.describe()}\n    {tally.link}")
        if len(experiments := [target.experiment for target in recorder.targets.values()]) > 1:
            terminal.say(f"  Side by side: {experiment_link(self._url, *experiments)}")
        if recorder.failures:
            cause = next(iter(recorder.failures.values()))
            gap = f"{len(recorder.failures)} finished trial(s) are missing from Phoenix. {cause}"
            if self._settings.fail_fast:
                raise SystemExit(
                    terminal.problem(
                        f"{gap}\nHarbor's results are intact. Once the cause is fixed, run:\n"
                        f"  {self._resume_command()}"
                    )
                )
        elif recorder.missing_traces:
            gap = f"{recorder.missing_traces} trace(s) are incomplete. {recorder.traces.problem}"
        else:
            return
        terminal.warn(f"{gap}\nTo fill the gap, run:\n  {self._ingest_command()}")

    def _resume_command(self) -> str:
        words = ["harbor", "job", "resume", "-p", str(self._plan.folder), "--plugin", "phoenix"]
        if self._settings.endpoint:
            words += ["--plugin-kwarg", f"endpoint={self._url}"]
        return self._command(words)

    def _ingest_command(self) -> str:
        words = ["phoenix-harbor", "ingest", str(self._plan.folder)]
        return self._command(
            [*words, "--endpoint", self._url] if self._settings.endpoint else words
        )

    def _command(self, words: list[str]) -> str:
        reminder = "  # with PHOENIX_API_KEY set" if self._settings.api_key else ""
        return shlex.join(words) + reminder


def _memo(
    plan: Plan, settings: Settings, recorder: Recorder, earlier: Memo, terminal: Terminal
) -> Memo:
    graders = {t.digest: t.grader for t in plan.collection.tasks if t.digest and t.grader}
    return Memo(
        job_id=plan.job_id,
        options=settings.worth_remembering() | {"dataset": plan.collection.name},
        agents=list(plan.configured_agents),
        trials={s.name: (s.agent_digest, place.repetition) for s, place in recorder.places.items()},
        setups=terminal.mask(dict(plan.setups)),
        graders=earlier.graders | graders,
    )
