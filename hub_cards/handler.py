"""Serves this repository on Inference Endpoints, in the text-classification response shape."""

from typing import Any

import torch
from transformers import pipeline


class EndpointHandler:
    """`{"inputs": text}` gives `[{"label", "score"}, ...]`, best first. A list of texts gives a list of those."""

    def __init__(self, path: str = "") -> None:
        self.pipeline = pipeline("text-classification", path or ".", trust_remote_code=True, dtype=torch.float32)

    def __call__(self, data: dict[str, Any]) -> list[Any]:
        inputs, parameters = data.get("inputs"), data.get("parameters") or {}
        texts: list[Any] = inputs if isinstance(inputs, list) else [inputs]
        if not all(isinstance(text, str) for text in texts):
            raise ValueError('"inputs" must be a string or a list of strings.')
        if unknown := parameters.keys() - {"top_k", "function_to_apply"}:
            raise ValueError(f"Unknown parameters {sorted(unknown)}. There are top_k and function_to_apply.")
        top_k = parameters.get("top_k")
        if top_k is not None and (type(top_k) is not int or top_k < 1):
            raise ValueError("top_k must be a whole number above 0.")
        if parameters.get("function_to_apply") not in (None, "sigmoid", "softmax", "none"):
            raise ValueError("function_to_apply must be sigmoid, softmax or none.")

        # Shortest first, so that a batch has little padding. An empty text has no emotions.
        distinct = sorted({text for text in texts if text.strip()}, key=len)
        scored = self.pipeline(distinct, batch_size=16, **{**parameters, "top_k": top_k}) if distinct else []
        answers = dict(zip(distinct, scored, strict=True))
        results = [answers.get(text, []) for text in texts]
        return results if isinstance(inputs, list) else results[0]
