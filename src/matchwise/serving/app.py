"""Puts the routes, the page and the gate together."""

from importlib.metadata import version

from fastapi import FastAPI, Response
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from matchwise.serving.access import Access
from matchwise.serving.errors import RefusalError, answer_errors
from matchwise.serving.gate import Gate
from matchwise.serving.metrics import Metrics
from matchwise.serving.page.app import mount_page
from matchwise.serving.queues import Limits, Queues
from matchwise.serving.rerank import rerank_routes
from matchwise.serving.routes import entry_routes, scoring_routes
from matchwise.serving.service import Service


def create_app(service: Service, access: Access, limits: Limits) -> FastAPI:
    # FastAPI's own /docs loads its scripts from another host.
    app = FastAPIOffline(title="matchwise", version=version("matchwise"), redoc_url=None)
    metrics = Metrics()
    queues = Queues(service, limits, metrics)
    for routes in (scoring_routes, entry_routes, rerank_routes):
        app.include_router(routes(queues))

    @app.get("/health")
    async def health() -> dict[str, str]:
        """The server takes connections only once its models are loaded, so any reply means that it is ready."""
        return {"status": "ok"}

    @app.get("/metrics", response_class=Response)
    async def prometheus() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    # The page takes every other path, and would answer a mistyped one in its own way.
    @app.api_route(
        "/v{version:int}/{rest:path}", methods=["GET", "POST", "PUT", "PATCH", "DELETE"], include_in_schema=False
    )
    async def unknown() -> None:
        raise RefusalError(404, "No route has this path and method. /docs lists them.")

    answer_errors(app)
    mount_page(app, service)
    app.add_middleware(Gate, access=access, metrics=metrics)
    return app
