"""The exit to the terminal. Nothing else in the package prints."""

import json
import logging
import os
import re
import sys
from collections import Counter
from collections.abc import Callable
from typing import TextIO

from phoenix_harbor.secrets.masker import Masker

logger = logging.getLogger(__name__)

_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_REPEATS_SHOWN = 3
_MOST_LINES = 12
_LONGEST_LINE = 1000


def printable(text: str) -> str:
    """Spell out control characters, so that a task or agent cannot drive the terminal."""
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def as_json(value: object) -> str:
    return json.dumps(value, indent=2) + "\n"


class Terminal:
    """Standard output and standard error, with every secret masked on the way."""

    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._repeats: Counter[str] = Counter()

    def show[T](self, answer: T, render: Callable[[T], str]) -> None:
        """Masks first: once `render` has cut or escaped a secret, it cannot be found.

        `render` may use colours, so it must pass users' text through `printable` itself.
        """
        _write(sys.stdout, render(self._masker(answer)))

    def say(self, text: str) -> None:
        logger.info("%s", text)
        _write(sys.stdout, self.safe(text) + "\n")

    def note(self, text: str) -> None:
        """For progress, which must stay out of a command's JSON."""
        logger.info("%s", text)
        _write(sys.stderr, self.safe(text) + "\n")

    def warn(self, text: str, *, topic: str | None = None) -> None:
        """Warnings that share a `topic` stop after the first few. The log has them all."""
        logger.warning("%s", text)
        if topic:
            self._repeats[topic] += 1
            if self._repeats[topic] > _REPEATS_SHOWN:
                return
            if self._repeats[topic] == _REPEATS_SHOWN:
                text += " Further warnings of this kind are not shown."
        _write(sys.stderr, self._brief(f"warning: {text}") + "\n")

    def fail(self, cause: object) -> None:
        _write(sys.stderr, self.exit_message(cause) + "\n")

    def exit_message(self, cause: object) -> str:
        """The text for a `SystemExit`, which Python prints itself."""
        logger.error("%s", cause)
        return self._brief(cause)

    def safe(self, text: str) -> str:
        """For text that a library prints for us, such as the label of a progress bar."""
        return printable(self._masker(text))

    def _brief(self, text: object) -> str:
        lines = self.safe(f"phoenix-harbor: {text}").split("\n")[:_MOST_LINES]
        return "\n".join(line[:_LONGEST_LINE] for line in lines)


def _write(stream: TextIO, text: str) -> None:
    """A character that the terminal's encoding lacks is spelled out."""
    encoding = stream.encoding or "utf-8"
    try:
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
    except BrokenPipeError:
        # The reader has left, as `head` does. The work goes on, and keeps its exit code.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
