"""The only code that talks to the model hub."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from json import JSONDecodeError
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

import httpx2
from huggingface_hub import HfApi, constants, errors, get_hf_file_metadata, hf_hub_url
from huggingface_hub.file_download import http_get
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from pagegloss.engines.catalogue.entries import Entry, RefusedError, UnreachableError
from pagegloss.engines.catalogue.listing import base_name, choose_files

constants.HF_HUB_DISABLE_TELEMETRY = True
# Progress and cancel wait for a whole chunk, and the usual 10 MB is a long wait on a slow line.
constants.DOWNLOAD_CHUNK_SIZE = 1 << 19

_REFUSALS = (401, 403, 404, 410, 451)


@dataclass(frozen=True)
class RemoteFile:
    name: str
    url: str
    size: int
    sha256: str | None


def find_files(entry: Entry) -> tuple[list[RemoteFile], RemoteFile | None]:
    """The weights and the projector, all from one revision."""
    timeout = constants.HF_HUB_ETAG_TIMEOUT

    def describe(name: str) -> RemoteFile:
        url = hf_hub_url(entry.repository, name, revision=info.sha)
        metadata = get_hf_file_metadata(url, timeout=timeout)
        # A large file's tag is its SHA-256; a small one's is only a Git object's name.
        tag = metadata.etag or ""
        is_checksum = len(tag) == 64 and not name.endswith(".json")
        return RemoteFile(base_name(name), url, metadata.size or 0, tag if is_checksum else None)

    with _explained(entry):
        info = HfApi().model_info(entry.repository, timeout=timeout)
        weights, projector = choose_files(entry, [file.rfilename for file in info.siblings or []])
        return [describe(name) for name in weights], describe(projector) if projector else None


def download(entry: Entry, remote: RemoteFile, part: Path, report: Callable[[int], None]) -> None:
    """Append the rest of the file to `part`, and `report` how many of its bytes have arrived.

    `hf_hub_download` would start gigabytes afresh after every interruption, and its Xet transport
    cannot be stopped from a progress callback.
    """
    with _explained(entry), part.open("ab") as file:
        bar = SimpleNamespace(update=lambda size: report(file.tell() + max(size, 0)))
        http_get(
            remote.url,
            file,
            resume_size=file.tell(),
            expected_size=remote.size or None,
            headers=build_hf_headers(),
            tqdm_class=cast(Any, lambda **_: nullcontext(bar)),
        )
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def _explained(entry: Entry) -> Iterator[None]:
    try:
        yield
    except errors.HFValidationError as error:
        raise RefusedError(f"{entry.repository} is not a repository's name.", "Check it.") from error
    except (httpx2.HTTPError, JSONDecodeError, OSError) as error:
        status = error.response.status_code if isinstance(error, errors.HfHubHTTPError) else None
        if status in _REFUSALS:
            raise RefusedError(
                f"The model hub refused {entry.repository} (HTTP {status}).",
                "Check the name. A gated or private model needs HF_TOKEN; a blocked hub needs a mirror "
                "in HF_ENDPOINT, or a GGUF file's path in LLAMA_MODEL.",
            ) from error
        if isinstance(error, OSError) and error.errno:
            raise  # the disk's fault
        reason = f"HTTP {status}" if status else str(error).partition("\n")[0] or type(error).__name__
        raise UnreachableError(
            f"Cannot download {entry.name} from {httpx2.URL(constants.ENDPOINT).host}: {reason.rstrip('.')}.",
            "Check the connection and try again: what has arrived is kept. "
            "If the hub is blocked where you are, set HF_ENDPOINT to a mirror.",
        ) from error
