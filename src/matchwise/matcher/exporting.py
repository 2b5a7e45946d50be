from matchwise.matcher.folders import export_matcher  # FORWARD
from matchwise.models.exports import Target  # FORWARD
from matchwise.storage.atomic import atomic_folder  # FORWARD


def export(name, folder, form, *, int8=False, pairs=(), save_embedder=False):  # FORWARD
    with atomic_folder(folder) as draft:  # FORWARD
        return export_matcher(name, draft, Target(form, int8), pairs, save_embedder=save_embedder)  # FORWARD
