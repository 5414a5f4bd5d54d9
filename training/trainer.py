"""The `Trainer` for Demux, MEmo and stock classifiers."""

import copy
from collections.abc import Mapping
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any, cast

import datasets
import numpy as np
import torch
from accelerate.data_loader import DataLoaderShard
from huggingface_hub import CommitInfo
from scipy.special import expit
from torch import Tensor, nn
from transformers import EarlyStoppingCallback, EvalPrediction, PreTrainedModel, TokenizersBackend, Trainer

from ..advice import Advice
from ..calibration import calibrated
from ..checkpoints.files import match_config_mode
from ..checkpoints.kinds import Calibration, intensity_head, kind_of
from ..checkpoints.record import SplitScores, editing_record
from ..checkpoints.settings import Settings
from ..corpora.graded import graded_texts, is_graded, plain_labels, under_labels, without_grades
from ..corpora.labels import LabelledTexts, dataset_table, from_dataset
from ..corpora.partial_labels import known_decisions
from ..errors import InputError
from ..hub_cards.checkpoint_files import save_config_and_tokenizer
from ..hub_cards.export import push, write_hub_files
from ..hub_cards.metadata import CardMetadata
from ..hub_upload import open_repository
from ..inference.classifier import EmotionClassifier
from ..intensity import intensity_columns
from ..modeling_emo import sent_to
from ..prompts import text_room
from ..support.hardware import attention_for_any_length
from .adapters import RunAdapter
from .arguments import EmotionTrainingArguments, recipe_of
from .batches import collate, dressed, encode, token_ids
from .calibration import fit_calibration, fit_thresholds
from .collapse import warn_if_collapsed
from .fast_path import fast_training
from .intensity_head import fit_intensity_head, pearson_by_column
from .joint import JointData, JointSource
from .label_sampling import sample_prompt
from .losses import EmotionLoss, known_bce, swap_loss
from .metrics import EmotionMetrics
from .priors import label_odds, label_prior, start_at_base_rates

type Data = datasets.Dataset | LabelledTexts


class EmotionTrainer(Trainer):
    """Trains with Eq. 5, stops early on Jaccard, and ends with a merged, calibrated fp32 model.

    Data sets hold raw texts, with labels in any layout that `run_emotion.py` reads. Demux can also learn from a
    `joint_dataset`, which has labels of its own. `swaps` gives, for some training texts, the same text about someone
    else, and any difference between the two texts' scores is penalised.

    >>> data = load_semeval("en")
    >>> model, tokenizer = build_model("google-bert/bert-base-uncased", data["train"].column_names[2:])
    >>> trainer = EmotionTrainer(model, EmotionTrainingArguments("runs/demux"), processing_class=tokenizer,
    ...                          train_dataset=data["train"], eval_dataset=data["validation"])
    >>> trainer.train()
    >>> trainer.save_model()
    """

    model: PreTrainedModel
    loss_is_scaled_for_ga = False

    def __init__(
        self,
        model: PreTrainedModel,
        args: EmotionTrainingArguments,
        *,
        processing_class: TokenizersBackend,
        train_dataset: Data | None = None,
        eval_dataset: Data | None = None,
        joint_dataset: Data | list[JointSource] | None = None,
        swaps: Mapping[str, str] | None = None,
        **kwargs: Any,
    ) -> None:
        if not isinstance(args, EmotionTrainingArguments):
            raise InputError("args must be EmotionTrainingArguments, which takes every field of TrainingArguments.")
        args = copy.copy(args)  # the caller may hand it to another trainer
        if eval_dataset is None:
            args.eval_strategy, args.load_best_model_at_end, args.metric_for_best_model = "no", False, None
        self.config, self.processing_class = model.config, processing_class
        self.label_scores: dict[str, dict[str, Any]] = {}  # per label, from the latest evaluation
        self.calibration: Calibration | None = None  # the one that was last fitted
        self._plain_model, self._kind = model, kind_of(model)
        settings, self._framing = Settings.of(model, processing_class), self._kind.framing(model, processing_class)
        self._labels, self._pad_id = settings.labels, settings.pad_id
        self._room = text_room(settings.prompt, settings.window)
        train = None if train_dataset is None else self._labelled(train_dataset)
        gold = np.zeros((1, len(self._labels))) if train is None else without_grades(train).gold
        self.loss = self._build_loss(args, gold)
        if train is not None and train.model_labelled:
            with editing_record(self.config) as record:
                record.model_labelled = True
        self._joint = [] if joint_dataset is None else self._build_joint(joint_dataset, args.label_sampling > 0)
        self._adapter = RunAdapter(model, settings.normalization, args)
        if args.lora_rank and train is not None and hasattr(model, "origin") and not model.origin.is_checkpoint:
            start_at_base_rates(model, label_odds(gold) ** (1 - args.balance))
        self._graded = train if train is not None and is_graded(train) else None
        if self._graded:
            self._add_graded_head()
        if args.lora_rank:
            torch.manual_seed(args.seed)
            model = self._adapter.add_to(model, ["graded_head"] if self._graded else [])
        if train is not None and args.dress:
            train, swaps = dressed(train, swaps or {}, args.dress, args.seed)
        if swaps:
            args.remove_unused_columns = False
            kwargs = {"data_collator": partial(collate, processing_class), **kwargs}
        super().__init__(
            model,
            args,
            processing_class=processing_class,
            train_dataset=None if train is None else encode(train, processing_class, self._room, swaps),
            eval_dataset=None if eval_dataset is None else self._encode(eval_dataset),
            **{"compute_metrics": self._score, **kwargs},
        )
        self._dev = eval_dataset
        if args.patience and args.load_best_model_at_end:
            self.add_callback(EarlyStoppingCallback(args.patience))

    def compute_loss(
        self, model: nn.Module, inputs: dict[str, Tensor], return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        """Compute Eq. 5 as a mean over the batch, and add the losses of the grades, the swaps and the joint data."""
        prompt, objective, count = None, self.loss, len(self._labels)
        labels, grades = inputs["labels"][:, :count], inputs["labels"][:, count:]
        if model.training and self.args.label_sampling and torch.rand(()) < self.args.label_sampling:
            prompt, chosen = sample_prompt(self.processing_class, self.config)
            objective, labels = self.loss.for_labels(chosen), labels[:, chosen]
            grades = grades[:, [*chosen, -1]] if self._graded else grades
        reading = self._kind.read_texts(model, inputs, self._framing, self._pad_id, prompt)
        size, (logits, states, _) = len(labels), reading
        loss = objective(logits[:size], sent_to(logits.device, labels), None if states is None else states[:size])
        if self._graded and model.training:
            graded = reading.intensity_logits(self._plain_model.graded_head)[:size]
            loss = loss + known_bce(graded, sent_to(logits.device, grades))
        if "swapped_rows" in inputs:
            paired = logits[sent_to(logits.device, inputs["swapped_rows"])]
            loss = loss + self.args.swap_penalty * swap_loss(paired, logits[size:], size)
        for joint in self._joint if model.training else []:
            if joint.rate == 1 or torch.rand(()) < joint.rate:
                loss = loss + joint.loss(model, self.args.process_index, self.args.train_batch_size)
        return (loss, {"logits": logits}) if return_outputs else loss

    def get_train_dataloader(self) -> torch.utils.data.DataLoader:
        """Keep the batches on the CPU, where putting the prompt around them does not have to wait for the GPU."""
        loader = super().get_train_dataloader()
        if isinstance(loader, DataLoaderShard):
            loader.device = None
        return loader

    def train(self, resume_from_checkpoint: str | bool | None = None, **kwargs: Any) -> Any:
        """Train, then merge LoRA, return to fp32 and calibrate. Later scores are those of the saved model."""
        for fitted in ("calibration", "thresholds", "intensity_head"):  # they would not fit the new weights
            if getattr(self.config, fitted, None):
                setattr(self.config, fitted, None)
        with fast_training(self.model, self._kind.backbone(self._plain_model), self.args):
            result = super().train(resume_from_checkpoint, **kwargs)
        model = self.accelerator.unwrap_model(self.model, keep_fp32_wrapper=False)
        if hasattr(model, "peft_config"):
            model = self._adapter.merge(model)
        self.model = self.model_wrapped = model
        if graded := self._graded:
            del model.graded_head
            self._graded, grades = None, graded.gold[:, len(self._labels) :]
            self.config.intensity_head = fit_intensity_head(self._classifier(), graded.texts, grades)
        if np.any(shift := getattr(self.loss, "shift", 0.0)):  # the loss may be a plain function
            self._kind.calibrate(model, {"scale": [1.0] * len(self._labels), "bias": np.ravel(shift).tolist()})
        recipe = recipe_of(self.args)
        with editing_record(self.config) as record:
            record.recipe = recipe
            record.training_rows, record.metrics = len(self.train_dataset), {}
        if self._dev is not None:
            self.record_scores("validation", self._dev, self.args.calibrate)
        return result

    def evaluate(self, eval_dataset: Data | None = None, *args: Any, **kwargs: Any) -> dict[str, float]:
        """Return Jaccard, micro-F1, macro-F1 and the number of examples. Each label's go in `label_scores`."""
        return super().evaluate(None if eval_dataset is None else self._encode(eval_dataset), *args, **kwargs)

    def predict(self, test_dataset: Data, *args: Any, **kwargs: Any) -> Any:
        """Return the logits, labels and metrics of a labelled data set, in its order."""
        return super().predict(self._encode(test_dataset), *args, **kwargs)

    @attention_for_any_length()
    def record_scores(self, split: str, dataset: Data, calibrate: bool = False) -> dict[str, Any]:
        """Score a data set for the card. With `calibrate`, first fit the calibration and the thresholds to it."""
        encoded = self._encode(dataset)
        output = self.predict(encoded.select(np.argsort([len(ids) for ids in encoded["input_ids"]], kind="stable")))
        logits, gold = output.predictions, output.label_ids[:, : len(self._labels)]
        warn_if_collapsed(expit(logits), len(set(map(tuple, encoded["input_ids"]))))
        if calibrate:
            self.calibration = fit_calibration(logits, gold)
            logits = calibrated(logits, self.calibration)
            self.apply_calibration(self.calibration, fit_thresholds(expit(logits), gold))
        scores = self._score(EvalPrediction(logits, gold)) | self._intensity_scores(dataset)
        with editing_record(self.config) as record:
            record.metrics[split] = cast(SplitScores, scores | {"per_label": self.label_scores})
        return scores

    def apply_calibration(self, calibration: Calibration, thresholds: list[float]) -> None:
        """Give the trained model a calibration and thresholds, such as those of another trainer."""
        self._kind.calibrate(self.model, calibration)
        self.config.thresholds = thresholds

    def create_model_card(self, model_name: str | None = None, **metadata: Any) -> None:
        """Write the card, the Endpoint handler and its requirements into the output folder.

        `metadata` is as in transformers: `tags`, `finetuned_from`, `license`, `language`, `dataset_tags`, ...
        """
        if self.args.should_save:
            folder = Path(self.args.output_dir)
            name = model_name or self.hub_model_id or folder.resolve().name
            write_hub_files(self._classifier(), folder, name, CardMetadata(**metadata))

    def init_hf_repo(self, token: str | None = None, private: bool | None = None) -> None:
        """Create the repository, so that a refusal comes before training."""
        if self.is_world_process_zero():
            name = self.args.hub_model_id or Path(self.args.output_dir).resolve().name
            private = self.args.hub_private_repo if private is None else private
            self.hub_model_id = open_repository(name, private, token or self.args.hub_token)
            self.push_in_progress = None

    def push_to_hub(
        self,
        commit_message: str | None = None,
        blocking: bool = True,
        token: str | None = None,
        revision: str | None = None,
        private: bool | None = None,
        **options: Any,
    ) -> CommitInfo | Future[CommitInfo] | None:
        """Upload the model as `demux-memo push` does: one commit, and nothing else from the output folder.

        A new `revision` is created as a branch. `options` are those of `create_model_card`, `create_pr` and
        `commit_description`.
        """
        if not self.is_world_process_zero():
            return None
        self.init_hf_repo(token, private)
        private = self.args.hub_private_repo if private is None else private
        options |= {
            "commit_message": commit_message,
            "blocking": blocking,
            "revision": revision or self.args.hub_revision,
        }
        return push(self._classifier(), self.hub_model_id, private, token or self.args.hub_token, **options)

    def _add_graded_head(self) -> None:
        """Add a layer through which the grades train the encoder. The model's real head is fitted afterwards."""
        if self._kind.last_layer(self._plain_model) is None:
            raise InputError("MEmo's MLM head cannot learn graded labels.", Advice("memo_head", "classifier"))
        hidden = self._kind.backbone(self._plain_model).config.hidden_size
        self._plain_model.graded_head = nn.Linear(hidden, 2 if self._kind.takes_new_words else len(self._labels) + 1)

    def _intensity_scores(self, dataset: Data) -> dict[str, Any]:
        if not intensity_head(self.model) or _is_encoded(dataset) or not is_graded(data := self._labelled(dataset)):
            return {}
        data = data.select(np.flatnonzero(~np.isnan(data.gold[:, len(self._labels) :]).all(1)))
        values = self._classifier().score_with_intensity(data.texts, {label: [label] for label in self._labels})[2]
        return {
            "pearson": pearson_by_column(values, data.gold[:, len(self._labels) :], intensity_columns(self._labels))
        }

    def _classifier(self) -> EmotionClassifier:
        if self.is_in_train or hasattr(self.model, "peft_config"):
            raise InputError("The model is not finished. Call train() first.")
        return EmotionClassifier(self.model, self.processing_class, self.model.device, "fp32")

    def _labelled(self, data: Data) -> LabelledTexts:
        if not isinstance(data, LabelledTexts):
            return graded_texts(dataset_table(data), names=self._labels) or from_dataset(data, names=self._labels)
        if plain_labels(data.names) != self._labels:
            raise InputError(f"The data has the labels {data.names}, and the model {self._labels}.")
        return under_labels(data, self._labels)

    def _encode(self, data: Data) -> datasets.Dataset:
        return data if _is_encoded(data) else encode(self._labelled(data), self.processing_class)

    def _build_joint(self, sources: Data | list[JointSource], synonyms: bool) -> list[JointData]:
        if not isinstance(sources, list):
            sources = [JointSource(sources if isinstance(sources, LabelledTexts) else from_dataset(sources))]
        if sources and not self._kind.takes_new_words:
            raise InputError(
                f"{self._kind.title} has no labels in a prompt, so it cannot train on joint data. Use Demux."
            )
        tokenizer = self.processing_class
        return [
            JointData(source, token_ids(source.data.texts, tokenizer, self._room), tokenizer, self.config, synonyms)
            for source in sources
        ]

    def _build_loss(self, args: EmotionTrainingArguments, gold: np.ndarray) -> EmotionLoss:
        has_local = args.local_loss != "none"
        for_demux = {
            "global_prior": args.global_prior != "none",
            "the cosine local_form": args.local_form == "cosine",
            "label_sampling": args.label_sampling > 0,
        }
        if not self._kind.takes_new_words and (used := [name for name, is_used in for_demux.items() if is_used]):
            raise InputError(f"{self._kind.title} has no state per label, so {used[0]} does not apply. Use Demux.")
        pair_prior = label_prior(args.pair_weights, self._labels, gold) if has_local else None
        global_prior = label_prior(args.global_prior, self._labels, gold)
        weights = label_odds(gold) ** -args.balance if args.balance else None
        return EmotionLoss(args.local_loss, args.local_form, pair_prior, global_prior, args.alpha, args.beta, weights)

    def _score(self, prediction: EvalPrediction) -> dict[str, float]:
        predicted = expit(prediction.predictions) >= np.array(getattr(self.config, "thresholds", None) or 0.5)
        predicted, gold = known_decisions(predicted, prediction.label_ids[:, : len(self._labels)])
        scores = EmotionMetrics().compute(
            predictions=predicted.astype(np.int8),
            references=gold.astype(np.int8),
            label_names=self._labels,
        )
        self.label_scores = scores.pop("per_label")
        return scores

    def _prepare_inputs(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        return inputs if self.is_in_train and self.model.training else super()._prepare_inputs(inputs)

    def _get_eval_sampler(self, eval_dataset: datasets.Dataset) -> torch.utils.data.Sampler:
        # Grouping by length, as the base class would, returns the predictions shuffled.
        return torch.utils.data.SequentialSampler(eval_dataset)

    def _save(self, output_dir: str | None = None, state_dict: Any = None) -> None:
        super()._save(output_dir, state_dict)
        if self.args.should_save:
            folder = Path(output_dir or self.args.output_dir)
            (folder / "training_args.bin").unlink()  # a pickle, with local paths and the Hub token
            if not self.is_in_train and not hasattr(self.model, "peft_config"):
                save_config_and_tokenizer(self.config, self.processing_class, folder)
                match_config_mode(folder)
                self._adapter.save(folder / "adapter", self.model)


def _is_encoded(data: Data | None) -> bool:
    return isinstance(data, datasets.Dataset) and "input_ids" in data.column_names
