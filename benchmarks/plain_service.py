"""What a user would otherwise write: `python benchmarks/plain_service.py DIR PORT def|async`."""

import sys

import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel

import fenlei


class Asked(BaseModel):
    inputs: list[str]


def main(folder: str, port: str, kind: str) -> None:
    model, app = fenlei.load(folder, threads=1), FastAPI()

    def in_a_thread(asked: Asked) -> list[str | None]:
        return model.predict(asked.inputs)

    async def on_the_loop(asked: Asked) -> list[str | None]:
        return model.predict(asked.inputs)

    app.post("/")(on_the_loop if kind == "async" else in_a_thread)
    uvicorn.run(app, port=int(port), log_level="warning", access_log=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
