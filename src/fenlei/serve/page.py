"""The page at `/`: one file, with its style and script inside."""

import base64
import hashlib
from importlib.resources import files

from starlette.responses import HTMLResponse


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
