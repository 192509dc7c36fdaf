"""Settings: an argument beats the environment, which beats `.env`, which beats the default."""

import io
import os
import re
from pathlib import Path
from typing import Any, Literal, Self

import platformdirs
from dotenv import dotenv_values
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    HttpUrl,
    PrivateAttr,
    SecretStr,
    ValidationError,
    field_validator,
)

from pagegloss.errors import UsageError
from pagegloss.files import read_text

MAX_CONCURRENCY = 1024

Source = Literal["argument", "environment", ".env", "default"]


def _setting(expected: str, default: Any = None, **limits: Any) -> Any:
    return Field(default, description=expected, **limits)


class Settings(BaseModel):
    """Each field is the lower-case name of a variable: `Settings(concurrency=4)` overrides CONCURRENCY."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True, allow_inf_nan=False)

    concurrency: int | None = _setting(
        f"a whole number from 1 to {MAX_CONCURRENCY}", ge=1, le=MAX_CONCURRENCY
    )
    llm_provider: Literal["embedded", "openai", "gemini", "ray"] = _setting(
        "embedded, openai, gemini or ray", "embedded"
    )
    openai_api_base: str | None = _setting(
        "an address such as http://localhost:8000/v1, with no password in it",
        pattern=r"^https?://([\w.-]+|\[[0-9a-fA-F:]+\])(:[0-9]{1,5})?(/[^\s?#]*)?$",
    )
    openai_api_key: SecretStr | None = _setting("a key")
    openai_model_name: str | None = _setting("a model name")
    openai_vision: bool | None = _setting("true or false")
    openai_silence_s: float = _setting("a number of seconds, above 0", 120.0, gt=0)
    gemini_api_key: SecretStr | None = _setting("a key")
    gemini_model_name: str | None = _setting("a model name")
    rpm_limit: int | None = _setting("a whole number of requests a minute, 1 or more", ge=1)
    tpm_budget: int | None = _setting("a whole number of tokens a minute, 1 or more", ge=1)
    rpd_limit: int | None = _setting("a whole number of requests a day, 1 or more", ge=1)
    price_input: float | None = _setting("the price of a million prompt tokens, 0 or more", ge=0)
    price_output: float | None = _setting("the price of a million output tokens, 0 or more", ge=0)
    cost_cap: float | None = _setting("the most that one job may cost, above 0", gt=0)
    llama_model: str | None = _setting("a catalogue name, a GGUF path or a hub repository")
    llama_mmproj: Path | None = _setting("the path of a projector GGUF")
    llama_n_ctx: int | None = _setting("a whole number of tokens, 256 or more", ge=256)
    llama_n_gpu_layers: int = _setting("-1 (all), 0 (none) or a number of layers", -1, ge=-1)
    llama_verbose: bool = _setting("true or false", False)
    llama_server_path: Path | None = _setting("the path of the llama-server program")
    ray_address: str | None = _setting("a Ray cluster's address")
    pagegloss_home: Path = _setting("a folder", platformdirs.user_data_path("pagegloss", appauthor=False))
    pagegloss_models: Path = _setting(
        "a folder", platformdirs.user_cache_path("pagegloss", appauthor=False) / "models"
    )
    pagegloss_password: SecretStr | None = _setting("a password")

    _sources: dict[str, Source] = PrivateAttr(default_factory=dict)

    def __init__(self, **arguments: Any) -> None:
        layers: dict[Source, dict[str, Any]] = {
            ".env": _known(dotenv_variables()),
            "environment": _known(dict(os.environ)),
            "argument": {name: value for name, value in arguments.items() if value is not None},
        }
        sources = {name: source for source, layer in layers.items() for name in layer}
        values = {name: layers[source][name] for name, source in sources.items()}
        try:
            super().__init__(**values)
        except ValidationError as error:
            name = str(error.errors()[0]["loc"][0])
            if name not in Settings.model_fields:
                raise UsageError(f"There is no setting called {name}.", "See ENV_SETUP.md.") from None
            shown = re.sub(r"//.*@", "//***@", str(values[name]))
            raise UsageError(
                f"{name.upper()} cannot be {shown!r} (from the {sources[name]}).",
                f"It must be {Settings.model_fields[name].description}.",
            ) from None
        self._sources = sources

    @field_validator("llm_provider", mode="before")
    @classmethod
    def _any_case(cls, value: Any) -> Any:
        return value.strip().lower() if isinstance(value, str) else value

    @field_validator("openai_api_base")
    @classmethod
    def _parsable(cls, address: str) -> str:
        HttpUrl(address)
        return address

    @field_validator("llama_mmproj", "llama_server_path", "pagegloss_home", "pagegloss_models")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path and path.expanduser().absolute()

    def source(self, name: str) -> Source:
        return self._sources.get(name, "default")

    def changed(self, **arguments: Any) -> Self:
        """A validated copy; None changes nothing. A key follows to a new address only if given again."""
        kept = {name: getattr(self, name) for name in self._sources if self.source(name) == "argument"}
        arguments = {name: value for name, value in arguments.items() if value is not None}
        result = type(self)(**kept | arguments)
        if result.openai_api_base != self.openai_api_base and not arguments.get("openai_api_key"):
            return type(self)(**kept | arguments | {"openai_api_key": ""})
        return result

    def with_model(self, model: str | None) -> Self:
        """`--model` means the model of whichever provider is in use."""
        names = {"openai": "openai_model_name", "gemini": "gemini_model_name"}
        return self.changed(**{names.get(self.llm_provider, "llama_model"): model}) if model else self


def dotenv_variables() -> dict[str, str | None]:
    """All of `.env` in the working folder. It is never copied into the process's environment."""
    path = Path(".env")
    return dotenv_values(stream=io.StringIO(read_text(path), newline=None)) if path.is_file() else {}


def _known(variables: dict[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in variables.items() if value and value.strip()}
    if "OPENAI_BASE_URL" in given:
        given.setdefault("OPENAI_API_BASE", given["OPENAI_BASE_URL"])
    return {name: given[name.upper()] for name in Settings.model_fields if name.upper() in given}
