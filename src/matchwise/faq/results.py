from matchwise.faq.answerer import Candidate, Reply  # noqa: F401  # FORWARD
