"""What a value's own spelling says: that it is a blank, plain words, or random."""

import re

from phoenix_harbor.secrets.marks import has_a_gap

SHORTEST_SECRET = 7
UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
DIGEST = r"(?:sha256:)?[0-9a-f]{12,64}"
PHOENIX_ID = r"(?:RGF0YXNl|RXhwZXJp|UHJvamVj)[A-Za-z0-9]+=*"  # Dataset:1 and its kin, in base64
# All that Harbor saves of a secret: its two ends, or nothing of a short one.
SAVED_BY_HARBOR = re.compile(r"(?:[A-Za-z]+ )?(?:(.{4})\*{4}(.{3})|\*{4})")
SWITCH = re.compile(r"[01]|true|false|yes|no|on|off|none|null", re.IGNORECASE)

_BLANK = re.compile(
    r"\$[{(]|\{\{|\{%|#\{|%\(\w+\)|\*{3}|\.{3}|…|^[<`]|^\{[^\"'\\]*$|\{[A-Za-z_][\w.]*\}|\{\}"
    r"|^\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+|[a-z]+(?:[A-Z][a-z]+)+|\d|env:\w+)(?:$|[/:,.$-])"
    r"|^%\w+%$|(?:^|\W)%[sdrv](?:$|\W)|^\[[A-Za-z _-]+\]?$|^(?:[\w-]{0,12}[_-])?[xX_-]{3,}$|^\W*$"
)
_STOCK = re.compile(
    r"(?:my|the|a|db|new|old)?[_-]?(?:pass(?:word|wd)?|pwd?|secret|token|(?:api[_-]?)?key)"
    r"|postgres|mysql|redis|root|admin|guest|user(?:name)?|test|foo|bar|change[_-]?(?:me|it)"
    r"|true|false|none|null|nil|undefined|empty|unset|unused|unknown|default|required|optional"
    r"|enabled|disabled|string\??|boolean\??|value|redacted|hidden|masked|missing|include|omit|same-origin"
    r"|localhost|not[_ -]?(?:needed|set|used)"
    r"|(?:\D*[_ -])?(?:your|dummy|placeholder|example|insert|replace)(?:[_ -]\D*)?",
    re.IGNORECASE,
)
_JUMBLE = re.compile(
    r"(?=.*[a-z])(?=.*[A-Z\d])(?![a-z\d_.:/-]+$)(?!.*(?:\.\.\.|\*\*\*|[{(]\w+[)}]$|a-z))[^`\s\\\"']{10,}"
)
_RUN = re.compile(r"[A-Za-z0-9]{12,}")
_PIECES = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_PRONOUNCEABLE = re.compile(r"(?=...)[^aeiouy\d]{0,3}(?:[aeiouy]++[^aeiouy]{0,4}+)++", re.I)


def is_blank(value: str) -> bool:
    """Whether it only stands for a value, as `${KEY}`, `{password}`, `<token>` and `***` do."""
    return has_a_gap(value) or bool(_BLANK.search(value))


def is_stock(value: str) -> bool:
    """Whether it is a value that manuals and defaults use, such as `changeme` or `your-key`."""
    return bool(_STOCK.fullmatch(value))


def is_generated(value: str) -> bool:
    """Whether it is a jumble of letters and symbols, in which a bracket or a `$` means nothing."""
    if not _JUMBLE.fullmatch(value) or has_a_gap(value):
        return False
    pieces = _PIECES.findall(value)
    words = sum(len(piece) for piece in pieces if _PRONOUNCEABLE.fullmatch(piece))
    letters = sum(map(len, pieces))
    return 3 * letters >= len(value) and letters < 3.5 * len(pieces) and 5 * words < 2 * len(value)


def looks_random(value: str) -> bool:
    """Whether it has a UUID, or a stretch of letters and digits that does not read as words."""
    if len(value) < 16:
        return False
    return not all(map(_reads_as_words, _RUN.findall(value))) or bool(re.search(UUID, value))


def _reads_as_words(run: str) -> bool:
    """True of `Ed25519PrivateKey`: its pieces are long, and most can be pronounced."""
    pieces = _PIECES.findall(run)
    spoken = sum(len(piece) for piece in pieces if _PRONOUNCEABLE.fullmatch(piece))
    return len(pieces) == 1 or (len(run) >= 3.2 * len(pieces) and 2 * spoken >= len(run))
