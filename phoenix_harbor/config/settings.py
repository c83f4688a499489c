"""The options' values: what was given, else the environment, else what the job remembers."""

import math
import os
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from string import Formatter
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic import field_validator as validator

from phoenix_harbor.config.options import CONNECTION, DEFAULT_TEMPLATE, SECRECY, Options
from phoenix_harbor.errors import BadOption
from phoenix_harbor.secrets.users_rules import UsersRules, check_pattern

TEMPLATE_FIELDS = (
    "job.name",
    "job.id",
    "dataset.name",
    "agent.name",
    "agent.model",
    "agent.short_digest",
    "agent.config_fingerprint",
)
_PREFIX = "HARBOR_PHOENIX_"
_NAMING = ("experiment_name", "experiment_name_template")


class Settings(Options, BaseModel):
    """The validated options of one job or command. Make one with `load`."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        defer_build=True,
        str_strip_whitespace=True,
        str_min_length=1,
        # Harbor parses kwargs as JSON, so the name 2024 arrives as a number.
        coerce_numbers_to_str=True,
    )

    @validator("api_key", mode="before")
    @classmethod
    def _blank_as_unset(cls, value: Any) -> Any:
        return None if isinstance(value, str) and not value.strip() else value

    @validator("trace_mode", mode="before")
    @classmethod
    def _null_as_text(cls, value: Any) -> Any:
        return None if str(value).lower() in ("null", "none") else value

    @validator("harness_files", "harness_ignore", "secret_settings", mode="before")
    @classmethod
    def _comma_separated(cls, value: Any) -> Any:
        return value.split(",") if isinstance(value, str) else value or ()

    @validator("secret_patterns", mode="before")
    @classmethod
    def _one_on_each_line(cls, value: Any) -> Any:
        """A comma can be part of a pattern."""
        return value.splitlines() if isinstance(value, str) else value or ()

    @validator("secret_patterns")
    @classmethod
    def _regular_expressions(cls, patterns: tuple[str, ...]) -> tuple[str, ...]:
        for pattern in patterns:
            check_pattern(pattern)
        return patterns

    @validator("retry_seconds")
    @classmethod
    def _a_duration(cls, value: float) -> float:
        if not 0 <= value < math.inf:
            raise ValueError("it should be a number of seconds, 0 or more")
        return value

    @classmethod
    def load(cls, given: Mapping[str, Any], remembered: Mapping[str, Any] | None = None) -> Self:
        """Given options win over the environment, and that over what the job folder remembers."""
        for name in given:
            _require_known(name, cls.model_fields, "option")
        remembered = remembered or {}
        # A variable left in the shell must not send half of a job to another dataset.
        ignored = (*CONNECTION, "dataset") if remembered.get("dataset") else CONNECTION
        environment = {
            name: value.strip()
            for name, value in _variables().items()
            if value.strip() and name not in ignored
        }
        merged: dict[str, Any] = {}
        for layer in (remembered, environment, given):
            # A name in one layer also overrules a template in a weaker one, and the reverse.
            if any(layer.get(name) is not None for name in _NAMING):
                merged |= dict.fromkeys(_NAMING)
            merged |= layer
        try:
            settings = cls(**merged)
            # What was once called a secret stays one.
            if kept := {name: remembered[name] for name in SECRECY if name in remembered}:
                both = settings.users_rules | cls(**kept).users_rules
                update = {"secret_settings": both.names, "secret_patterns": both.patterns}
                settings = settings.model_copy(update=update)
        except ValidationError as error:
            raise BadOption(_explain(error, given)) from None
        settings._check_naming()
        return settings

    def __repr_args__(self) -> list[tuple[str, Any]]:
        """Without the endpoint and the key, which a traceback could show."""
        return list(self.worth_remembering().items())

    @property
    def users_rules(self) -> UsersRules:
        names = (name.strip() for names in self.secret_settings for name in names.split(","))
        return UsersRules(tuple(filter(None, names)), self.secret_patterns)

    def worth_remembering(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude=set(CONNECTION), exclude_defaults=True)

    def _check_naming(self) -> None:
        template = self.experiment_name_template
        if template is None:
            return
        if self.experiment_name is not None:
            raise BadOption("Give experiment_name or experiment_name_template, not both.")
        try:
            for _, name, layout, conversion in Formatter().parse(template):
                if name is not None:
                    _require_known(name, TEMPLATE_FIELDS, "experiment_name_template field")
                    format(Formatter().convert_field("", conversion), layout or "")
        except ValueError as error:
            raise BadOption(
                f"experiment_name_template is malformed: {error}. "
                f"A valid one is {DEFAULT_TEMPLATE!r}."
            ) from None


def _variables() -> dict[str, str]:
    """The options that the environment sets. Most set none, and the library is slow to import."""
    if not any(name.upper().startswith(_PREFIX) for name in os.environ):
        return {}
    from pydantic_settings import BaseSettings, EnvSettingsSource

    class Variables(Options, BaseSettings, env_prefix=_PREFIX, enable_decoding=False):
        """The options, as variables."""

    return EnvSettingsSource(Variables)()


def _require_known(name: str, known: Collection[str], kind: str) -> None:
    if name not in known:
        close = get_close_matches(name.lower(), known, n=1)
        suggestion = f" Did you mean {close[0]!r}?" if close else ""
        raise BadOption(f"Unknown {kind} {name!r}.{suggestion}\nChoose from: {', '.join(known)}.")


def _explain(error: ValidationError, given: Mapping[str, Any]) -> str:
    problem = error.errors()[0]
    name = str(problem["loc"][0])
    origin = name if name in given else f"{name} (HARBOR_PHOENIX_{name.upper()})"
    value = "" if name in CONNECTION else f" {problem['input']!r}"
    expected = "Input should be atif or null" if name == "trace_mode" else problem["msg"]
    return f"Bad value{value} for {origin}. {expected}."
