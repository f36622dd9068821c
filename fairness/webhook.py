"""Tells another system what a finished run found."""

import json
import urllib.request
from http.client import HTTPException
from urllib.error import HTTPError

from fairness.config.model import Webhook
from fairness.progress import progress
from fairness.redact import redact
from fairness.run import Run


def _inert(text: str) -> str:
    """Chat services act on <...>."""
    return text.replace("<", "‹")


def notify(run: Run, webhook: Webhook) -> None:
    """The run is stored by now, so a failure here is only a warning."""
    message = {
        "text": _inert("\n".join(run.summary())),
        "date": run.manifest["date"],
        "failed": run.failed,
        "verdicts": run.measurements["verdict"].value_counts().to_dict(),
        "incomplete": [_inert(each["cause"]) for each in run.manifest["incomplete"]],
        "run": redact(run.path or ""),
    }
    headers = {"Content-Type": "application/json"}
    try:
        request = urllib.request.Request(webhook.url, json.dumps(message).encode(), headers)
        urllib.request.urlopen(request, timeout=webhook.timeout_seconds).close()
    except (OSError, HTTPException, ValueError) as error:
        # Only these are sure not to quote the URL, whose path is often a secret.
        cause = f"HTTP {error.code}" if isinstance(error, HTTPError) else type(error).__name__
        progress.warning("The webhook failed (%s). The run is stored.", cause)
