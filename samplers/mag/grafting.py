"""Taking the better parts of other graphs, which frees a chain from a poor mode between rounds."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from bayesnet.graphs.ancestral.editing import Kinds
from bayesnet.samplers.mag.posterior import MagTarget


def graft(posterior: MagTarget, kinds: Kinds, donor: Kinds, margin: float) -> None:
    """Copy into `kinds` each connected piece of the difference that gains over `margin` nats."""
    differs = kinds != donor
    pieces = connected_components(sparse.csr_array(differs), directed=False)[1]
    members = np.unique(pieces[differs.any(axis=1)])[:, None] == pieces
    while len(members):
        trials = np.where(members[:, :, None] & differs, donor, kinds)
        gains = posterior.log_weights(trials) - posterior.log_weights(kinds[None])
        best = gains.argmax()
        if gains[best] <= margin:
            return
        kinds[:], gains[best] = trials[best], 0.0
        members = members[gains > margin]
