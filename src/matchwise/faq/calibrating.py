"""Fits a stored FAQ's thresholds to labelled queries."""

import hashlib
import json
import logging
from dataclasses import asdict
from typing import Any

import numpy as np

from matchwise.errors import MatchwiseError
from matchwise.faq.answering import Answerer
from matchwise.faq.calibration import Calibration, Sample, fitted
from matchwise.faq.folder import calibration_in
from matchwise.faq.small_talk import small_talk_in
from matchwise.faq.store import Store
from matchwise.tables.faq.queries import LabelledQueries

logger = logging.getLogger(__name__)


def calibrate(store: Store, answerer: Answerer, labelled: LabelledQueries, target: float) -> dict[str, Any]:
    if not any(labelled.ids):
        raise MatchwiseError(f"In {labelled.name}, every query is out of scope. Add some with their entry's id.")
    rankings = [ranking for batch in answerer.batches(labelled.texts) for ranking in batch.rankings]
    sample = Sample(rankings, labelled.ids)
    is_question = [small_talk_in(ranking) is None for ranking in rankings]
    may_match = np.array(is_question) & [reason is None for reason in answerer.objections(rankings, is_question)]
    calibration = fitted(sample, may_match, target)
    with store.changing() as stored:
        answerer.require_current(stored)
        earlier = calibration_in(stored)
        stored.set("calibration", asdict(calibration))
        stored.set("calibrated_on", fingerprint(labelled))

    def answers(own: Calibration) -> tuple[int, int]:
        is_answered = may_match & [own.decide(ranking) == "match" for ranking in rankings]
        return int(is_answered.sum()), int((is_answered & sample.is_right).sum())

    answered, right = answers(calibration)
    logger.info(calibration.in_words())
    logger.info("`match` is said of %d of the %d queries, and is right for %d.", answered, len(rankings), right)
    logger.info("The earlier thresholds answered %d, and were right for %d.", *answers(earlier))
    if not calibration.is_vouched:
        logger.warning(
            "These queries cannot vouch for a precision of %g, so `match` needs that confidence of each answer. Label "
            "more queries, add phrasings to the FAQ, or lower --target_precision.",
            target,
        )
    if sample.is_in_scope.all():
        logger.warning(
            "No query is out of scope. If real ones will be, add some with no id, or the precision will fall."
        )
    if (repeats := sum(ranking.is_phrasing for ranking in rankings)) * 2 > len(rankings):
        logger.warning("%d of the queries are the FAQ's own phrasings, which say nothing about new ones.", repeats)
    return calibration.summary() | {"queries": len(rankings), "answered": answered, "right": right}


def fingerprint(labelled: LabelledQueries) -> str:
    """By which an evaluation knows the queries that the thresholds were fitted on."""
    return hashlib.sha256(json.dumps(sorted(labelled.texts)).encode()).hexdigest()
