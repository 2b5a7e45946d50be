from typing import Any  # FORWARD

from matchwise.evaluation.report import Report, _pair_findings, _pair_sections  # FORWARD


def in_words(figures: Any) -> str:  # FORWARD
    return Report(_pair_findings(figures), _pair_sections(figures), {}, {}).in_words()  # FORWARD
