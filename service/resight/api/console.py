"""The console's static files."""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

FOLDER = Path(__file__).resolve().parents[1] / "console"
# Nothing but our own files may load or run, and no script may write markup.
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
HEADERS = {"Content-Security-Policy": POLICY, "Referrer-Policy": "no-referrer", "Cache-Control": "no-cache"}


class _Files(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(HEADERS)
        if path.endswith(".js"):
            # Windows's registry often calls these plain text, which browsers refuse to run as modules.
            response.headers["Content-Type"] = "text/javascript; charset=utf-8"
        return response


def add_console(app: FastAPI) -> None:
    files = _Files(directory=FOLDER)

    @app.get("/", include_in_schema=False)
    async def console(request: Request) -> Response:
        return await files.get_response("index.html", request.scope)

    app.mount("/console", files)
