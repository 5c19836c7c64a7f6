import numpy as np


def near_copies(n_subjects=100, n_columns=8, signal=0.0, seed=0, n_classes=2):
    """Three almost equal rows a subject, in shuffled order. Only column 0 can carry the label."""
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.repeat(np.arange(n_subjects), 3))
    y = groups % n_classes
    X = rng.normal(size=(n_subjects, n_columns))[groups]
    X += 0.01 * rng.normal(size=X.shape)
    X[:, 0] += signal * y
    return X, y, groups
