"""Runs the `harbor` command, with this process choosing its trials."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from io import BufferedReader
from pathlib import Path
from typing import Any

from phoenix_harbor.errors import BadInput
from phoenix_harbor.output.terminal import Terminal
from phoenix_harbor.source.folder.folder_tasks import TaskKey
from phoenix_harbor.source.running import steering_messages
from phoenix_harbor.source.running.steering_messages import Begin, Ended, Message, Offer, Start

_LINES_SHOWN = 8
_OWN_PREFIX = "phoenix-harbor: "
_WARNING_PREFIX = f"{_OWN_PREFIX}warning: "
_VARIABLES = {"endpoint": "PHOENIX_ENDPOINT", "api_key": "PHOENIX_API_KEY"}


@dataclass(frozen=True, slots=True, kw_only=True)
class Launch:
    """How to start Harbor."""

    words: Sequence[str]  # after `harbor`
    log: Path  # for Harbor's output
    recording: Mapping[str, Any] | None  # the plugin's options. None: it is not recorded
    code: Path | None = None  # a folder that the agent is to be imported from
    may_ask: bool = False  # Harbor has the terminal until the job begins


class _HarborLeft(Exception):
    """Harbor ended before it was told to."""


@dataclass(slots=True)
class SteeredHarbor:
    """A running Harbor that starts only the trials that it is told to."""

    _line: socket.socket
    _replies: BufferedReader
    _log: Path
    offer: Offer = field(init=False)

    def __post_init__(self) -> None:
        self.offer = Offer.model_validate_json(self._receive())

    def begin(self) -> None:
        self._send(Begin(log=str(self._log)))

    def start(self, task: TaskKey) -> None:
        self._send(Start(task=task))

    def next_ended(self) -> str:
        """Waits for a trial to end, and returns its name."""
        return Ended.model_validate_json(self._receive()).trial

    def _send(self, message: Message) -> None:
        try:
            self._line.sendall(message.line())
        except ConnectionError:
            raise _HarborLeft from None

    def _receive(self) -> bytes:
        with suppress(ConnectionError):
            if reply := self._replies.readline():
                return reply
        raise _HarborLeft


@contextmanager
def steered_harbor(launch: Launch, terminal: Terminal) -> Iterator[SteeredHarbor]:
    """On leaving, Harbor starts no more trials, and is waited for."""
    ours, theirs = socket.socketpair()
    left_early = False
    with ours, ours.makefile("rb") as replies:
        with theirs:
            process = _start(launch, theirs.fileno())
        with _passing_on_signals(process):
            try:
                yield SteeredHarbor(ours, replies, launch.log)
            except _HarborLeft:
                left_early = True
            finally:
                with suppress(OSError):
                    ours.shutdown(socket.SHUT_WR)
                process.wait()
    output = launch.log.read_text(errors="replace").splitlines()
    for line in output:
        if line.startswith(_WARNING_PREFIX):
            terminal.warn(line.removeprefix(_WARNING_PREFIX))
    if process.returncode or left_early:
        raise BadInput(_failure(process.returncode, output, launch))


def _start(launch: Launch, line: int) -> subprocess.Popen[bytes]:
    harbor = shutil.which("harbor", path=Path(sys.executable).parent) or shutil.which("harbor")
    if harbor is None:
        raise BadInput("There is no `harbor` command. Install Harbor in this environment.")
    words = [harbor, *launch.words, "--plugin", steering_messages.PLUGIN]
    variables = os.environ | {steering_messages.SOCKET_VARIABLE: str(line), "COLUMNS": "200"}
    if launch.recording is not None:
        words += ["--plugin", "phoenix"]
        variables |= _as_variables(launch.recording)
    if launch.code:
        paths = (str(launch.code), os.environ.get("PYTHONPATH"))
        variables["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    with launch.log.open("wb") as log:
        output = sys.stderr if launch.may_ask else log
        return subprocess.Popen(
            words,
            stdin=None if launch.may_ask else subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=variables,
            pass_fds=[line],
            # So that it gets each Ctrl-C once. A second would cut short its cleaning up.
            start_new_session=True,
        )


def _as_variables(options: Mapping[str, Any]) -> dict[str, str]:
    """Harbor 0.21 takes no kwargs for one of two plugins, and `ps` would show the key."""

    def spelled(name: str, value: Any) -> str:
        separator = "\n" if name == "secret_patterns" else ","
        return separator.join(value) if isinstance(value, list | tuple) else str(value)

    return {
        _VARIABLES.get(name, f"HARBOR_PHOENIX_{name.upper()}"): spelled(name, value)
        for name, value in options.items()
    }


@contextmanager
def _passing_on_signals(process: subprocess.Popen[bytes]) -> Iterator[None]:
    """Ctrl-C and its like stop Harbor too, which needs the time to remove its sandboxes."""

    def interrupt(number: int, _: object) -> None:
        process.send_signal(signal.SIGINT if number == signal.SIGINT else signal.SIGTERM)
        raise KeyboardInterrupt

    with ExitStack() as handlers:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) is not signal.SIG_IGN:
                handlers.callback(signal.signal, number, signal.signal(number, interrupt))
        try:
            yield
        finally:
            process.wait()


def _failure(exit_code: int, output: list[str], launch: Launch) -> str:
    """The plugin's own message if there is one, or else the end of a traceback."""
    way_out = "Once the cause is fixed, the same command goes on from here."
    for line in reversed(output):
        if line.startswith(_OWN_PREFIX) and not line.startswith(_WARNING_PREFIX):
            # Its further lines advise a plain resume, which would run the whole job.
            without = " --no-record does without Phoenix." * (launch.recording is not None)
            return f"{line.removeprefix(_OWN_PREFIX)}\n{way_out}{without}"
    if any("cannot be resumed with a different config" in line for line in output):
        way_out = "Delete the job's folder to start afresh, or give a gate another --job-name."
    ending = [line for line in output if line.strip() and line[0] not in "│╭╰"][-_LINES_SHOWN:]
    return "\n".join([f"Harbor exited with {exit_code}. {way_out}", *ending])
