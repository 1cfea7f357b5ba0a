"""Replies: a model's answers, or the page at `/`."""

import base64
import hashlib
from collections.abc import Callable
from importlib.resources import files

import numpy as np
from starlette.responses import HTMLResponse, Response

from fenlei.arrays import Floats, sigmoid, softmax
from fenlei.inference.model import Model
from fenlei.inference.scorer import Scored
from fenlei.serve.schemas import Parameters
from fenlei.web.replies import json_reply

_FUNCTIONS: dict[str, Callable[[Floats], Floats]] = {
    "softmax": softmax,
    "sigmoid": sigmoid,
    "none": np.asarray,
}


def ranked_reply(model: Model, parameters: Parameters, scored: Scored) -> Response:
    """Hugging Face's form. It cannot abstain, so the scores are those of `predict_proba`."""
    if function := parameters.function_to_apply:
        scores = _FUNCTIONS[function](model.task.scaled(*scored))
    else:
        scores = model.calibrate(*scored)
    labels, order = model.manifest.labels, (-scores).argsort(axis=1, kind="stable")
    rows = zip(order[:, : parameters.top_k].tolist(), scores.tolist(), strict=True)
    return json_reply([[{"label": labels[n], "score": row[n]} for n in best] for best, row in rows])


def page_reply() -> HTMLResponse:
    """Its policy lets nothing else run, and nothing be fetched but the service's own routes."""
    html, style, script = (
        files("fenlei.serve").joinpath("assets", f"page.{kind}").read_text("utf-8")
        for kind in ("html", "css", "js")
    )
    html = html.replace("<style></style>", f"<style>{style}</style>")
    html = html.replace("<script></script>", f"<script>{script}</script>")
    policy = (
        f"default-src 'none'; connect-src 'self'; img-src data:; form-action 'none'; "
        f"style-src {_digest(style)}; script-src {_digest(script)}"
    )
    return HTMLResponse(html, headers={"Content-Security-Policy": policy})


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
