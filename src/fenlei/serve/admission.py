"""What every request passes first: the key, the bounds on its body and on the queue, the count."""

import asyncio
import hmac
import time

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fenlei.serve import limits
from fenlei.serve.batcher import Batcher
from fenlei.serve.limits import Limits, Refusal, too_busy
from fenlei.serve.metrics import Metrics
from fenlei.serve.replies import refusal_reply

OPEN_PAGES = ("/", "/health", "/ready", "/openapi.json")  # they need no key


class Admission:
    """Plain ASGI: Starlette's middleware classes would cost more than a prediction does."""

    def __init__(
        self, app: ASGIApp, bounds: Limits, key: str | None, batcher: Batcher, metrics: Metrics
    ) -> None:
        self._app, self._limits, self._batcher, self._metrics = app, bounds, batcher, metrics
        self._key = key and key.encode(errors="surrogateescape")
        self._requests = self._bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), 500

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            headers = Headers(scope=scope)
            if scope["method"] == "POST" or scope["path"] not in OPEN_PAGES:
                self._check_key(headers)
            if scope["method"] == "POST":
                await self._admit(scope, headers, receive, noting)
            else:
                await self._app(scope, receive, noting)
        except Refusal as refusal:
            await refusal_reply(refusal)(scope, receive, noting)
        finally:
            route = getattr(scope.get("route"), "path", "none")
            self._metrics.requests.labels(route, status).inc()
            self._metrics.seconds.labels(route).observe(time.perf_counter() - started)

    def _check_key(self, headers: Headers) -> None:
        if not self._key:
            return
        scheme, _, given = headers.get("authorization", "").encode("latin-1").partition(b" ")
        if scheme.lower() != b"bearer" or not hmac.compare_digest(given.strip(), self._key):
            message = "Send the service's API key, as the header Authorization: Bearer KEY."
            raise Refusal(401, message, {"WWW-Authenticate": "Bearer"})

    async def _admit(self, scope: Scope, headers: Headers, receive: Receive, send: Send) -> None:
        """Read the body into `request.state.body`, and hold its place until the reply is sent."""
        self._check_size(int(headers.get("content-length", 0)))
        self._batcher.check_room()
        if self._requests >= self._limits.max_queue:
            raise too_busy(f"The queue is full, with {self._limits.max_queue:,} requests")
        self._requests += 1
        body = bytearray()
        try:
            await self._read(body, receive)
            scope.setdefault("state", {})["body"] = body
            await self._app(scope, receive, send)
        finally:
            self._requests -= 1
            self._bytes -= len(body)

    async def _read(self, body: bytearray, receive: Receive) -> None:
        try:
            async with asyncio.timeout(limits.BODY_SECONDS):
                while (message := await receive())["type"] == "http.request":
                    body += (chunk := message.get("body", b""))
                    self._bytes += len(chunk)
                    self._check_size(len(body))
                    if self._bytes > max(limits.HELD_BYTES, self._limits.max_body):
                        raise too_busy(f"The queue is full, with {limits.HELD_BYTES:,} bytes")
                    if not message.get("more_body"):
                        return
        except TimeoutError:
            late = f"The body did not arrive within the limit of {limits.BODY_SECONDS} s."
            raise Refusal(408, late, {"Connection": "close"}) from None
        raise Refusal(400, "The client left before its body had arrived.")

    def _check_size(self, size: int) -> None:
        if size > self._limits.max_body:
            raise Refusal(
                413,
                f"The body is past the limit of {self._limits.max_body:,} bytes. Send less at a "
                "time, or start the service with a larger `max_body=`.",
            )
