"""Secrets that are known by their shape, also where a tool has numbered or wrapped the lines."""

import json
import random
from base64 import b64encode
from string import ascii_letters, digits
from textwrap import wrap
from uuid import UUID

import pytest
import redact_secret

from phoenix_harbor.secrets.masker import Masker, mask_shapes
from phoenix_harbor.secrets.redaction import without_assigned_secrets

MASK = Masker(of_this_host=False)
BODY = wrap(b64encode(random.Random(1).randbytes(205)).decode(), 64)
KEY = ["-----BEGIN RSA PRIVATE KEY-----", *BODY, "-----END RSA PRIVATE KEY-----"]


def made_up(length, alphabet=ascii_letters + digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


def on_a_screen(text):
    return "\n".join(text[start : start + 160] for start in range(0, len(text), 160))


@pytest.mark.parametrize(
    "token",
    [
        f"SG.{made_up(22)}.{made_up(43)}",
        "dop_v1_" + made_up(64, "0123456789abcdef"),
        "shpat_" + made_up(32, "0123456789abcdef"),
        "e2b_" + made_up(40, "0123456789abcdef"),
        "pplx-" + made_up(48),
        "123456789:AA" + made_up(33),
    ],
    ids=lambda token: token[:5],
)
@pytest.mark.parametrize("before", ["", "X=", "é ", "line\\n", "\x1b[1m", "q%3D", "see:", "a/"])
def test_the_librarys_shapes_are_masked_but_move_no_hash(token, before):
    text = f"{before}{token}. Next"

    assert MASK(text) == f"{before}[REDACTED]. Next"
    assert mask_shapes(text) == without_assigned_secrets(text) == text


@pytest.mark.parametrize("link", ["{}/datasets/{}/compare", "{1}/{0}", "{1}?id={0}", "{0}?id={1}"])
def test_a_token_beside_one_of_phoenixs_ids_is_masked(link):
    token, dataset = "pplx-" + made_up(48), b64encode(b"Dataset:12").decode()

    assert MASK(link.format(token, dataset)) == link.format("[REDACTED]", dataset)


def test_the_library_takes_none_of_the_ids_that_it_is_spared_for_a_token():
    draw = random.Random(1)
    digests = [draw.randbytes(32).hex()[:length] for length in range(12, 65) for _ in range(20)]
    ids = [*digests, *(f"sha256:{one}" for one in digests)]
    ids += [str(UUID(bytes=draw.randbytes(16))) for _ in range(200)]
    ids += [b64encode(f"DatasetExample:{7**power}".encode()).decode() for power in range(12)]

    assert [one for one in ids if redact_secret.scan(one)] == []


@pytest.mark.parametrize(
    "line",
    [
        "{n:6}→{text}",
        "{n:05}| {text}",
        "{n:6}\t{text}",
        "/home/someone/deployment/keys/production/id_rsa:{n}:{text}",
        '    "{text}\\n"',
        "    '{text}\\n' +",
        "# {text}",
        "> {text}\r",
        "2026-01-01T00:00:0{n}Z INFO {text}",
    ],
)
@pytest.mark.parametrize("shown", [slice(None), slice(4), slice(2, None)], ids=str)
def test_a_private_key_whose_lines_have_a_prefix(line, shown):
    def printed(lines):
        numbered = [line.format(n=n, text=text) for n, text in enumerate(lines[shown], 1)]
        return "\n".join(["Before", *numbered, "After"])

    masked = printed([KEY[0], *["[REDACTED]"] * len(BODY), KEY[-1]])

    assert MASK(printed(KEY)) == masked
    assert json.loads(MASK(json.dumps(printed(KEY)))) == masked


def test_a_private_key_as_a_list_of_lines():
    masked = [KEY[0], *["[REDACTED]"] * len(BODY), KEY[-1]]

    assert MASK.may_change({"lines": KEY})
    assert MASK({"lines": KEY}) == {"lines": masked}
    assert json.loads(MASK(json.dumps(KEY))) == masked


def test_code_that_only_names_a_keys_edges_stays_whole():
    text = f'HEAD = "{KEY[0]}"\nif text.startswith(HEAD): parse(text)\nTAIL = "{KEY[-1]}"'

    assert MASK(text) == text


@pytest.mark.parametrize(
    ("name", "secret"),
    [("", "sk-ant-api03-" + made_up(95)), ("", "pplx-" + made_up(48)), ("TOKEN=", made_up(400))],
    ids=["fixed shape", "library's shape", "named"],
)
def test_a_key_that_the_terminal_wrapped_at_any_place(name, secret):
    for column in range(160 - len(name + secret[:45]), 160):
        screen = on_a_screen(f"{'.' * (column - 1)} {name}{secret} ok")

        for masked in (MASK(screen), json.loads(MASK(json.dumps({"screen": screen})))["screen"]):
            assert masked.replace("\n", "").lstrip(". ") == f"{name}[REDACTED] ok"
