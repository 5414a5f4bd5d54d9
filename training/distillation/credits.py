"""What a model's record inherits from its teachers."""

from collections.abc import Sequence
from typing import Any


def credit_teachers(record: dict[str, Any], teachers: Sequence[dict[str, Any]], sources: Sequence[str]) -> None:
    """Add the `teachers`' backbones and data to a record, with the `sources` of the texts that they labelled.

    The terms of a teacher's data apply to what learns from it. A teacher that had teachers is credited by those too.
    """
    inherited = [name for teacher in teachers for name in teacher.get("datasets", [])]
    record["datasets"] = list(dict.fromkeys([*record.get("datasets", []), *inherited, *sources]))
    backbones = [name for teacher in teachers for name in (*teacher.get("teachers", []), teacher.get("base_model"))]
    record["teachers"] = list(dict.fromkeys([*record.get("teachers", []), *backbones]))
    record["model_labelled"] = True
