"""The `Trainer` for Demux and MEmo."""

import logging
from contextlib import nullcontext
from dataclasses import fields
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import torch
from scipy.special import expit
from transformers import EarlyStoppingCallback, EvalPrediction, Trainer

from ..checkpoints import lora
from ..corpora.labels import LabelledTexts, from_dataset
from ..errors import InputError
from ..hardware import attention_for_any_length, keep_freed_memory
from ..hub_cards.export import push, write_hub_files
from ..hub_upload import open_repository
from ..inference.classifier import EmotionClassifier
from ..prompts import text_room
from .arguments import EmotionTrainingArguments
from .calibration import fit_calibration, fit_thresholds
from .dropout import use_quick_dropout
from .frozen import frozen_layers_in_bf16
from .joint import JointData
from .label_sampling import sample_prompt
from .losses import EmotionLoss
from .metrics import EmotionMetrics
from .options import RecipeOptions
from .priors import label_odds, label_prior, start_at_base_rates

logger = logging.getLogger(__name__)

_RECIPE = ("learning_rate", "num_train_epochs", "max_steps", "per_device_train_batch_size", "warmup_steps",
           "gradient_accumulation_steps", "weight_decay", "bf16", "seed")  # fmt: skip


class EmotionTrainer(Trainer):
    """Trains with Eq. 5, stops early on Jaccard, and ends with a merged, calibrated fp32 model.

    Data sets hold raw texts, with labels in any layout that `run_emotion.py` reads. Demux can also learn from a
    `joint_dataset`, which has labels of its own.

    >>> data = load_semeval("en")
    >>> model, tokenizer = build_model("google-bert/bert-base-uncased", data["train"].column_names[2:])
    >>> trainer = EmotionTrainer(model, EmotionTrainingArguments("runs/demux"), processing_class=tokenizer,
    ...                          train_dataset=data["train"], eval_dataset=data["validation"])
    >>> trainer.train()
    >>> trainer.save_model()
    """

    model: Any
    loss_is_scaled_for_ga = False

    def __init__(
        self,
        model: Any,
        args: EmotionTrainingArguments,
        *,
        processing_class: Any,
        train_dataset: Any = None,
        eval_dataset: Any = None,
        joint_dataset: Any = None,
        **kwargs: Any,
    ) -> None:
        if not isinstance(args, EmotionTrainingArguments):
            raise InputError("args must be EmotionTrainingArguments, which takes every field of TrainingArguments.")
        self.config, self.processing_class = model.config, processing_class
        self.label_scores: dict[str, dict[str, Any]] = {}  # per label, from the latest evaluation
        self._adapter: dict[str, torch.Tensor] | None = None
        train = None if train_dataset is None else self._labelled(train_dataset)
        self.loss = self._build_loss(args, np.zeros((1, self.config.num_labels)) if train is None else train.gold)
        if train is not None and train.model_labelled:
            self.config.training_record["model_labelled"] = True
        self._joint = None if joint_dataset is None else self._build_joint(joint_dataset, args.label_sampling > 0)
        if eval_dataset is None:
            args.eval_strategy, args.load_best_model_at_end, args.metric_for_best_model = "no", False, None
        if args.save_adapter:
            if not getattr(model, "backbone_name", None):
                raise InputError("save_adapter needs a plain encoder to start from, not a demux-memo checkpoint.")
            self._adapter_settings = {
                "backbone": model.backbone_name,
                "weights_digest": lora.weights_digest(model.encoder),
                "rank": args.lora_rank,
                "normalization": processing_class.normalization,
            }
        if train is not None and args.lora_rank and getattr(model, "backbone_name", None):
            start_at_base_rates(model, label_odds(train.gold) ** (1 - args.balance))
        if args.use_cpu and not args.torch_compile:
            use_quick_dropout(model)
        if args.lora_rank:
            torch.manual_seed(args.seed)
            model = lora.add_lora(model, args.lora_rank)
        super().__init__(
            model,
            args,
            processing_class=processing_class,
            train_dataset=None if train is None else self._encode(train, cut=True),
            eval_dataset=None if eval_dataset is None else self._encode(eval_dataset),
            **{"compute_metrics": self._score, **kwargs},
        )
        if args.patience and args.load_best_model_at_end:
            self.add_callback(EarlyStoppingCallback(args.patience))

    def compute_loss(
        self, model: Any, inputs: dict[str, Any], return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        """Eq. 5, as a mean over the batch."""
        prompt, objective, labels = None, self.loss, inputs["labels"]
        if model.training and self.args.label_sampling and torch.rand(()) < self.args.label_sampling:
            prompt, chosen = sample_prompt(self.processing_class, self.config)
            objective, labels = self.loss.for_labels(chosen), labels[:, chosen]
        outputs = model(input_ids=inputs["input_ids"], attention_mask=inputs["attention_mask"], prompt=prompt)
        loss = objective(outputs["logits"], labels, outputs.get("label_states"))
        if model.training and self._joint:
            loss = loss + self._joint.loss(model, self.args.process_index, self.args.train_batch_size)
        return (loss, outputs) if return_outputs else loss

    @attention_for_any_length()
    def train(self, resume_from_checkpoint: Any = None, **kwargs: Any) -> Any:
        """Train, then merge LoRA, return to fp32 and calibrate: later scores are those of the saved model."""
        self.config.calibration = self.config.thresholds = None
        if self.args.use_cpu:
            keep_freed_memory()
        with frozen_layers_in_bf16(self.model) if self.args.bf16 and self.args.lora_rank else nullcontext():
            result = super().train(resume_from_checkpoint, **kwargs)
        model = self.accelerator.unwrap_model(self.model, keep_fp32_wrapper=False)
        if hasattr(model, "peft_config"):
            model, self._adapter = lora.merge_lora(model)
        self.model = self.model_wrapped = model
        if np.any(self._shift):
            self.config.calibration = {"scale": [1.0] * self.config.num_labels, "bias": self._shift.tolist()}
        recipe = [spec.name for spec in fields(RecipeOptions)] + list(_RECIPE)
        self.config.training_record |= {
            "recipe": {name: getattr(self.args, name) for name in recipe},
            "training_rows": len(self.train_dataset),
            "metrics": {},
        }
        if self.eval_dataset is not None:
            self.record_scores("validation", self.eval_dataset, self.args.calibrate)
        return result

    def evaluate(self, eval_dataset: Any = None, *args: Any, **kwargs: Any) -> dict[str, float]:
        """Jaccard, micro-F1, macro-F1 and the number of examples. `label_scores` then has each label's scores."""
        return super().evaluate(None if eval_dataset is None else self._encode(eval_dataset), *args, **kwargs)

    def predict(self, test_dataset: Any, *args: Any, **kwargs: Any) -> Any:
        """Logits, labels and metrics of a labelled data set, in its order."""
        return super().predict(self._encode(test_dataset), *args, **kwargs)

    def record_scores(self, split: str, dataset: Any, calibrate: bool = False) -> dict[str, Any]:
        """Score a data set, first fitting calibration and thresholds to it if asked, and keep that for the card."""
        if calibrate:
            self.config.calibration = None
        encoded = self._encode(dataset)
        output = self.predict(encoded.select(np.argsort([len(ids) for ids in encoded["input_ids"]], kind="stable")))
        logits, gold = output.predictions, output.label_ids > 0.5
        if len(set(map(tuple, encoded["input_ids"]))) > 1 and np.ptp(logits, axis=0).max() < 1e-3:
            logger.warning("The model gives every %s text the same scores. Try a lower --learning_rate.", split)
        if calibrate:
            fitted = self.config.calibration = fit_calibration(logits, gold, self._shift)
            logits = logits * fitted["scale"] + fitted["bias"]
            self.config.thresholds = fit_thresholds(expit(logits), gold)
        scores = self._score(EvalPrediction(logits, gold))
        self.config.training_record.setdefault("metrics", {})[split] = scores | {"per_label": self.label_scores}
        return scores

    def create_model_card(self, model_name: str | None = None) -> None:
        """Write the card, the Endpoint handler and its requirements into the output folder."""
        if self.args.should_save:
            folder = Path(self.args.output_dir)
            write_hub_files(self._classifier(), folder, model_name or self.hub_model_id or folder.resolve().name)

    def init_hf_repo(self, token: str | None = None, private: bool | None = None) -> None:
        """Create the repository, so that a refusal comes before training."""
        if self.is_world_process_zero():
            name = self.args.hub_model_id or Path(self.args.output_dir).resolve().name
            private = self.args.hub_private_repo if private is None else private
            self.hub_model_id = open_repository(name, private, token or self.args.hub_token)
            self.push_in_progress = None

    def push_to_hub(
        self, commit_message: str | None = None, *, token: str | None = None, private: bool | None = None, **commit: Any
    ) -> Any:
        """Upload the model as `demux-memo push` does: one commit, and nothing else from the output folder."""
        if not self.is_world_process_zero():
            return None
        self.init_hf_repo(token, private)
        private = self.args.hub_private_repo if private is None else private
        commit = {"revision": self.args.hub_revision, "commit_message": commit_message, **commit}
        return push(self._classifier(), self.hub_model_id, private, token or self.args.hub_token, **commit)

    @property
    def _shift(self) -> Any:
        return getattr(self.loss, "shift", 0.0)  # the loss may be a plain function

    def _classifier(self) -> EmotionClassifier:
        if self.is_in_train or hasattr(self.model, "peft_config"):
            raise InputError("The model is not finished. Call train() first.")
        return EmotionClassifier(self.model, self.processing_class, self.model.device, "fp32")

    def _labelled(self, data: Any) -> LabelledTexts:
        if not isinstance(data, LabelledTexts):
            return from_dataset(data, names=self.config.labels)
        if data.names != self.config.labels:
            raise InputError(f"The data has the labels {data.names}, and the model {self.config.labels}.")
        return data

    def _encode(self, data: Any, cut: bool = False) -> datasets.Dataset:
        if isinstance(data, datasets.Dataset) and "input_ids" in data.column_names:
            return data
        return self._tokenized(self._labelled(data), cut)

    def _tokenized(self, data: LabelledTexts, cut: bool) -> datasets.Dataset:
        ids = []
        for at in range(0, len(data), 4096):
            ids += self.processing_class(data.texts[at : at + 4096], add_special_tokens=False)["input_ids"]
        room = text_room(self.config.prompt, self.config.window)
        if cut and (too_long := sum(len(row) > room for row in ids)):
            logger.info(
                "%d of %d training texts are cut to %d tokens. --max_length sets that.", too_long, len(ids), room
            )
            ids = [row[:room] for row in ids]
        ids = [row or [self.processing_class.pad_token_id] for row in ids]
        return datasets.Dataset.from_dict({"input_ids": ids, "labels": data.gold.astype(np.float32)})

    def _build_joint(self, data: Any, synonyms: bool) -> JointData:
        if self.config.model_type == "memo":
            raise InputError("MEmo has no labels in its prompt, so it cannot train on joint data. Use Demux.")
        data = data if isinstance(data, LabelledTexts) else from_dataset(data)
        return JointData(self._tokenized(data, cut=True), data.names, self.processing_class, self.config, synonyms)

    def _build_loss(self, args: EmotionTrainingArguments, gold: np.ndarray) -> EmotionLoss:
        has_local = args.local_loss != "none"
        if self.config.model_type == "memo" and (args.global_prior != "none" or args.local_form == "cosine"):
            raise InputError(
                "MEmo has no state per label, so it cannot use the cosine form or the global loss. "
                "Use Demux, or drop --local_form cosine and --global_prior."
            )
        if self.config.model_type == "memo" and args.label_sampling:
            raise InputError("MEmo has no labels in its prompt, so --label_sampling does not apply. Use Demux.")
        pair_prior = label_prior(args.pair_weights, self.config.labels, gold) if has_local else None
        global_prior = label_prior(args.global_prior, self.config.labels, gold)
        weights = label_odds(gold) ** -args.balance if args.balance else None
        return EmotionLoss(args.local_loss, args.local_form, pair_prior, global_prior, args.alpha, args.beta, weights)

    def _score(self, prediction: Any) -> dict[str, float]:
        predicted = expit(prediction.predictions) >= np.array(self.config.thresholds or 0.5)
        scores = EmotionMetrics().compute(
            predictions=predicted.astype(np.int8),
            references=prediction.label_ids.astype(np.int8),
            label_names=self.config.labels,
        )
        self.label_scores = scores.pop("per_label")
        return scores

    def _get_eval_sampler(self, eval_dataset: Any) -> Any:
        # Grouping by length, as the base class would, returns the predictions shuffled.
        return torch.utils.data.SequentialSampler(eval_dataset)

    def _save(self, output_dir: str | None = None, state_dict: Any = None) -> None:
        super()._save(output_dir, state_dict)
        if self.args.should_save:
            folder = Path(output_dir or self.args.output_dir)
            (folder / "training_args.bin").unlink()  # a pickle, with local paths and the Hub token
            if self._adapter and self.args.save_adapter:
                lora.save_adapter(folder / "adapter", self.config, self._adapter, self._adapter_settings)
