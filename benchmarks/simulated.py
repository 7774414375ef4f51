"""A simulated user, who knows the pool's masks and works through a project's own edits."""

import numpy as np

from napari_celltranspose.core.metrics import Overlaps

OPEN_IMAGES = 4
MATCH = 0.6  # IoU
MOSTLY = 0.7


def mistakes(truth, labels):
    """The true cells with no matching mask, and the masks that are mostly background."""
    pairs = Overlaps.of(truth, labels)
    missed = np.setdiff1d(np.flatnonzero(pairs.first_area), pairs.first[pairs.iou >= MATCH])
    on_cells = np.bincount(pairs.second, pairs.shared, len(pairs.second_area))
    return missed, np.flatnonzero(on_cells < (1 - MOSTLY) * pairs.second_area)


class Annotator:
    def __init__(self, project, domain, draw):
        self.rng = np.random.default_rng(draw)
        image, truth, self.point = domain.clicks(draw)[0]
        others = [pair for pair in domain.pool.values() if pair[0] is not image]
        chosen = [others[i] for i in self.rng.permutation(len(others))[: OPEN_IMAGES - 1]]
        self.cells = project.objects()
        self.images = [
            (self.cells.masks(project.add(pixels, name=str(n))[0]), labels.astype(np.int32))
            for n, (pixels, labels) in enumerate([(image, truth), *chosen])
        ]

    def confirm_patch(self):
        """The true masks stand in for the corrections inside the first click's patch only."""
        masks, truth = self.images[0]
        masks.draw(truth == truth[self.point])
        masks.confirm(self.point)
        box = masks.shots()[0].region[-truth.ndim :]
        masks.paint(truth[box], [span.start for span in box])

    def mend(self, count):
        found = []
        for masks, truth in self.images:
            labels = masks.labels[:].astype(np.int32)
            missed, false = mistakes(truth, labels)
            found += [(masks, truth, label, True) for label in missed]
            found += [(masks, labels, label, False) for label in false]
        for index in self.rng.permutation(len(found))[:count]:
            masks, labels, label, is_missed = found[index]
            if is_missed:
                masks.draw(labels == label)
            elif len(left := np.argwhere((labels == label) & (masks.labels[:] == label))):
                masks.delete(left[len(left) // 2])
