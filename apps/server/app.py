"""The routes, and running them under uvicorn."""

import json
import logging

import numpy as np
import uvicorn
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from starlette.requests import ClientDisconnect

from ... import __version__
from ...errors import InputError
from ...inference.classifier import EmotionClassifier
from ...inference.labels import LabelSpec
from ...inference.predictions import Prediction
from ...inference.texts import as_texts
from . import limits
from .batcher import Batcher, Work
from .guards import Capacity, guarded_route, json_response
from .schemas import ClassifyRequest, Error, Info, LabelScore, Parameters, PredictAnswer, PredictRequest

_ERRORS = {
    401: "The token is missing or wrong.",
    413: "The request is too large.",
    422: "The request is malformed.",
    503: "The queue is full.",
}


def serve(app: FastAPI, host: str, port: int) -> None:
    """Answer requests until SIGTERM or Ctrl-C, and then finish those in flight."""
    logging.getLogger("demux_memo.inference").setLevel(logging.ERROR)  # its notes quote clients' labels
    uvicorn.run(app, host=host, port=port, access_log=False, ws="none")  # a URL may hold a text too


def build_app(
    classifier: EmotionClassifier, name: str, token: str | None = None, max_queue: int = limits.MAX_QUEUE_REQUESTS
) -> FastAPI:
    """The ASGI app. With a `token`, only the health route and the OpenAPI page are open."""
    batcher, queue = Batcher(classifier), Capacity(limits.MAX_QUEUE_SIZE)
    router = APIRouter(
        route_class=guarded_route(token, Capacity(max_queue)),
        dependencies=[Depends(HTTPBearer(auto_error=False))] if token else [],  # for the OpenAPI page's log-in button
        responses={status: {"model": Error, "description": text} for status, text in _ERRORS.items()},
    )

    async def score(request: Request, inputs: str | list[str | None], labels: LabelSpec | None) -> list[Prediction]:
        work = _work(classifier, [inputs] if isinstance(inputs, str) else inputs, labels)
        predictions: list[Prediction] = []
        with queue.taken(work.size):
            async for part in batcher.score(work):
                predictions += part
                if len(predictions) < len(work.texts) and await request.is_disconnected():
                    raise ClientDisconnect
        return predictions

    @router.post("/", response_model=list[list[LabelScore]])
    async def classify(body: ClassifyRequest, request: Request) -> Response:
        """The Hub's text-classification task. Each text gets a list of labels, best first. An empty text gets none."""
        parameters = body.parameters or Parameters.model_validate({})
        return json_response([_ranked(one, parameters) for one in await score(request, body.inputs, None)])

    @router.post("/predict", response_model=PredictAnswer | list[PredictAnswer])
    async def predict(body: PredictRequest, request: Request) -> Response:
        """The predicted emotions and all scores: one answer for a text, and a list of them for a list."""
        predictions = await score(request, body.inputs, body.labels)
        answers = [{"predicted": one.predicted, "scores": one.scores} for one in predictions]
        return json_response(answers[0] if isinstance(body.inputs, str) else answers)

    @router.get("/info")
    async def info() -> Info:
        """The model and its labels."""
        thresholds = dict(zip(classifier.labels, classifier.settings.cutoffs, strict=True))
        return Info(model=name, backend=classifier.backend, thresholds=thresholds)

    # FastAPI's own OpenAPI page would load its scripts from a CDN.
    app = FastAPIOffline(title="demux-memo", version=__version__, redoc_url=None, max_body_size=limits.MAX_BODY_BYTES)
    app.include_router(router)

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers once the model is ready, also while the queue is full."""
        return {"status": "ok"}

    return app


def _work(classifier: EmotionClassifier, texts: list[str | None], labels: LabelSpec | None) -> Work:
    """Check a request's texts and labels against the limits."""
    spelled = json.dumps(labels, ensure_ascii=False)
    _check_size("The labels' length", len(spelled), limits.MAX_LABEL_CHARACTERS)
    _check_size("The number of texts", len(texts), limits.MAX_TEXTS)
    if spelled != spelled.encode(errors="ignore").decode():
        raise InputError("A label is not valid Unicode.")
    chosen = classifier.choose_labels(labels)
    passes = limits.passes(0 if labels is None else len(classifier.untrained(chosen)))
    lengths = [len(text or "") * passes for text in texts]
    measure = "length" if passes == 1 else f"length, counted {passes} times for the new labels,"
    _check_size(f"A text's {measure}", max(lengths, default=0), limits.MAX_TEXT_SIZE)
    _check_size(f"The texts' total {measure}", sum(lengths), limits.MAX_REQUEST_SIZE)
    return Work(as_texts(texts), chosen, passes)


def _check_size(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise HTTPException(413, f"{what} is {size:,}, and the limit is {limit:,}.")


def _ranked(prediction: Prediction, parameters: Parameters) -> list[dict[str, str | float]]:
    if prediction.text is None:
        return []
    scores = np.array(list(prediction.scores.values()))
    if parameters.function_to_apply in ("none", "softmax"):
        scores = scores.clip(np.finfo(np.float32).tiny, 1 - np.finfo(np.float32).epsneg)
        odds = scores / (1 - scores)
        scores = np.log(odds) if parameters.function_to_apply == "none" else odds / odds.sum()
    ranked = sorted(zip(prediction.scores, scores.tolist(), strict=True), key=lambda pair: -pair[1])
    return [{"label": label, "score": score} for label, score in ranked[: parameters.top_k]]
