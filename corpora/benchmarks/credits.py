"""Who made the data sets that models are trained on, and on what terms."""

from collections.abc import Sequence
from typing import NamedTuple


class Credit(NamedTuple):
    """A data set, as a model card names it."""

    title: str
    hub_id: str | None
    domain: str
    authors: str
    terms: str


CREDITS = {
    "semeval": Credit(
        "SemEval-2018 Task 1 E-c",
        "SemEvalWorkshop/sem_eval_2018_task_1",
        "tweets from before 2018",
        "Mohammad, Bravo-Marquez, Salameh and Kiritchenko (2018)",
        "(C) National Research Council Canada. Cite the task paper, and do not redistribute the data",
    ),
    "goemotions": Credit(
        "GoEmotions", "google-research-datasets/go_emotions", "Reddit comments", "Demszky et al. (2020)", "CC BY 4.0"
    ),
    "tec": Credit("TEC", None, "tweets from 2012", "Mohammad (2012)", "for research use. Do not redistribute the data"),
}


def terms_of(datasets: Sequence[str]) -> str | None:
    """One sentence for the users of a model that was trained on these data sets."""
    credits = [CREDITS[name] for name in datasets if name in CREDITS]
    return " ".join(f"Trained on {one.title}, whose terms apply: {one.terms}." for one in credits) or None
