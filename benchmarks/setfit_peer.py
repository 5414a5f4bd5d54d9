"""One SetFit run for adapt.py, which may be in another environment: it needs only `pip install setfit`.

It reads a JSON job, and writes each head's decisions on the test texts and the seconds that training took.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from datasets import Dataset
from setfit import SetFitModel, Trainer, TrainingArguments
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

if __name__ == "__main__":
    job = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    gold = np.array(job["gold"], dtype=int)
    is_single = (gold.sum(1) == 1).all()
    rows = Dataset.from_dict({"text": job["texts"], "label": gold.argmax(1) if is_single else gold})
    start = time.perf_counter()
    model = SetFitModel.from_pretrained(job["model"], multi_target_strategy=None if is_single else "one-vs-rest")
    # SetFit offers mixed precision on GPUs only. `adapt` uses it on CPUs too, so the peer gets it here.
    in_bf16 = torch.autocast("cpu", torch.bfloat16, enabled=job["bf16"], cache_enabled=False)
    with tempfile.TemporaryDirectory() as scratch, in_bf16:
        settings = {"num_iterations": job["iterations"], "seed": job["seed"], "save_strategy": "no"}
        Trainer(model, TrainingArguments(scratch, report_to="none", **settings), train_dataset=rows).train()
    seconds = time.perf_counter() - start

    # On single-label data, both of SetFit's heads are scored on the one fine-tuned body.
    with in_bf16:
        train, test = model.encode(job["texts"]), model.encode(job["test"])
    decisions = {"SetFit, one-vs-rest": OneVsRestClassifier(LogisticRegression()).fit(train, gold).predict(test)}
    if is_single:
        decisions["SetFit, one label"] = np.eye(gold.shape[1])[model.model_head.predict(test)]
    result = {"seconds": seconds, "decisions": {name: values.tolist() for name, values in decisions.items()}}
    Path(sys.argv[2]).write_text(json.dumps(result), encoding="utf-8")
