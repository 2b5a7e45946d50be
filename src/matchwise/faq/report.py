from typing import Any  # FORWARD

from matchwise.evaluation.report import faq_report  # FORWARD


def in_words(figures: Any) -> str:  # FORWARD
    return faq_report(figures).in_words()  # FORWARD


def write_report(path: str, figures: Any, title: str) -> None:  # FORWARD
    faq_report(figures).write(path, title)  # FORWARD
