"""What identifies the files that a run read. It names none, since a name can be a user's."""

import contextlib
import hashlib
import json
from collections.abc import Sequence

from pydantic import BaseModel

from fairness.runtime.engine.annotations import SparkSession
from fairness.runtime.storage import Folder, SourceFile, is_remote

_MOST_NEW_BYTES = 10**9  # The driver reads these itself, and a tenth as many from a remote store.


class InputFiles(BaseModel):
    files: int
    size: int
    sha256: str
    """Of a single file, or of several files' checksums in sorted order, each on a line."""
    is_of_listing: bool = False
    """There was too much to read, so it is of the files' names, sizes and times."""


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def identify(
    files: Sequence[SourceFile], spark: SparkSession, output: Folder | None, name: str
) -> InputFiles:
    """With an `output`, each file's checksum is kept there, so that it is read only once."""
    listing = {_sha256(f"{file.uri} {file.size} {file.modified}"): file for file in files}
    path = f"private/checksums/{name}.json"
    known: dict[str, str] = {}
    with contextlib.suppress(OSError, ValueError):
        known = json.loads(output.read(path)) if output else {}
    new = {key: file for key, file in listing.items() if key not in known}
    sizes = {"files": len(files), "size": sum(file.size for file in files)}
    if sum(f.size * (10 if is_remote(f.uri) else 1) for f in new.values()) > _MOST_NEW_BYTES:
        return InputFiles(**sizes, sha256=_sha256("".join(sorted(listing))), is_of_listing=True)
    for key, file in new.items():
        with file.open(spark) as stream:
            known[key] = hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]
    if output and (new or len(known) > len(listing)):
        output.write(path, json.dumps({key: known[key] for key in listing}).encode())
    own = sorted(known[key] for key in listing)
    return InputFiles(**sizes, sha256=_sha256("\n".join(own) + "\n") if own[1:] else own[0])
