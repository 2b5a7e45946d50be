FAQJob = lambda *given: given  # noqa: E731  # FORWARD
from_anywhere = str  # noqa: F401  # FORWARD
ask_on = lambda cluster, job, queries: cluster.ask(job[0], queries, job[1], job[3])  # noqa: E731  # FORWARD
