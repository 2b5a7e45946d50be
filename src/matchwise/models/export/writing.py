# ruff: noqa: I001  # FORWARD
# fmt: off
# FORWARD
from matchwise.models.exports import Format  # noqa: F401  # FORWARD
from matchwise.models.exports import Target as check_format  # FORWARD
from matchwise.modeling.pretrained import follow_umask  # FORWARD
def Target(form, int8, scratch): return check_format(form, int8)  # type: ignore  # FORWARD
def follow_the_umask(folder): follow_umask(folder, "*model*")  # type: ignore  # FORWARD
