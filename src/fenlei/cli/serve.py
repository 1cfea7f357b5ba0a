"""`fenlei serve`."""

from typing import Annotated, Any

from typer import Option

from fenlei.cli.options import ModelFolder
from fenlei.cli.terminal import TerminalProgress
from fenlei.extras import require_extra
from fenlei.web.limits import Limits


def _limit(text: str, least: int = 1) -> Any:
    return Option(min=least, help=text, rich_help_panel="Limits, for each worker")


def serve(
    folder: ModelFolder,
    host: Annotated[str, Option(help="0.0.0.0 listens on every interface.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    workers: Annotated[int, Option(min=1, help="Processes, each with the model loaded.")] = 1,
    threads: Annotated[int | None, Option(min=1, help="For each; else a share of all.")] = None,
    cors: Annotated[
        list[str] | None,
        Option(metavar="ORIGIN", help="Let this site's pages call it. Repeat it for more sites."),
    ] = None,
    max_body: Annotated[int, _limit("Bytes in a request or a file.")] = Limits.max_body,
    max_texts: Annotated[int, _limit("Texts in a request.")] = Limits.max_texts,
    max_queue: Annotated[int, _limit("Requests not yet answered.")] = Limits.max_queue,
    max_wait: Annotated[float, _limit("Seconds of queued work.", 0)] = Limits.max_wait,
) -> None:
    """Answer over HTTP, with a page to try the model on. FENLEI_API_KEY sets a key.

    SIGHUP changes to the model that is then in the folder.
    """
    require_extra("serve", "Serving")
    from fenlei.serve import server

    limits = Limits(max_body, max_texts, max_queue, max_wait)
    server.serve(folder, (host, port), workers, threads, limits, TerminalProgress(), cors or ())
