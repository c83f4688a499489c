"""Send one call to two servers, and require the same answer up to ids and clocks."""

import json
import re
from base64 import b64decode
from difflib import unified_diff

import httpx

GLOBAL_ID = re.compile(r"\b(?:RGF0YXNld|RXhwZXJpbWVud|UHJvamVjd|VHJhY2U6|U3Bhbjo)[A-Za-z0-9+/]+=*")
SERVER_MADE = re.compile(r'Experiment-[0-9a-f]{24}|"(?:created|updated)_at": "[^"]+"')
# SQLite hands these rows' ids out again after a deletion, and no call takes one as an argument.
UNTRACKED = {"ExperimentEvaluation", "Project", "Span", "Trace"}


class Pair(tuple):
    """The ids that one record has on the two servers."""


class Twins:
    def __init__(self, fake, real):
        self._servers = (fake, real)
        self._names = ({}, {})

    def ask(self, call, *arguments, **options):
        """Run `call(server, ...)` on both. A `Pair` argument gives each server its own half."""
        answers = []
        for side, server in enumerate(self._servers):

            def own(value, side=side):
                return value[side] if isinstance(value, Pair) else value

            answer = call(server, *map(own, arguments), **{k: own(v) for k, v in options.items()})
            answers.append(_plain(answer))
        fake, real = (self._canonical(*each) for each in zip(answers, self._names, strict=True))
        assert fake == real, "\n".join(
            unified_diff(fake.split("\n"), real.split("\n"), "fake", "real", lineterm="")
        )
        return answers

    def created(self, key, call, *arguments, **options):
        """The id under `key` in both replies, or None if the call failed."""
        answers = self.ask(call, *arguments, **options)
        if answers[0]["status"] != 200:
            return None
        return Pair(answer["body"]["data"][key] for answer in answers)

    @staticmethod
    def _canonical(answer, names):
        def rename(match):
            kind = b64decode(match[0]).decode().split(":")[0]
            return kind if kind in UNTRACKED else names.setdefault(match[0], f"{kind}#{len(names)}")

        text = json.dumps(answer, sort_keys=True, indent=1)
        return GLOBAL_ID.sub(rename, SERVER_MADE.sub("<made by the server>", text))


def _plain(answer):
    if not isinstance(answer, httpx.Response):
        return answer
    is_json = answer.content and answer.headers.get("content-type") == "application/json"
    return {"status": answer.status_code, "body": answer.json() if is_json else answer.text}
