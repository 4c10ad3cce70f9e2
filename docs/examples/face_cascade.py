"""A small Viola-Jones cascade: each stage rejects most of what is not a face, in a few stumps."""

import matplotlib.pyplot as plt
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from skimage import data

import stumpwise

SIDE, rng = 23, np.random.RandomState(0)


def windows(images, step):
    """Every square of the images, as a row of pixels."""
    views = (sliding_window_view(own, (SIDE, SIDE))[::step, ::step] for own in images)
    return np.vstack([own.reshape(-1, SIDE**2) for own in views]).astype(np.float32)


def scenery(side):
    """Windows of several sizes, from the left halves of some photographs or from the right."""
    names = "brick", "grass", "gravel", "coins", "page", "text", "coffee", "rocket", "chelsea"
    halves = (np.array_split(np.atleast_3d(getattr(data, name)())[..., 0], 2, 1) for name in names)
    return windows([own[side][::scale, ::scale] for own in halves for scale in (1, 2, 4)], 5)


def haar_mask():
    """Two or three stripes of opposite signs, which sum to 0."""
    signs, mask = [[1, -1], [1, -2, 1]][rng.randint(2)], np.zeros((SIDE, SIDE), np.float32)
    block = np.kron([signs], np.ones((rng.randint(2, 14), rng.randint(2, 7))))
    top, left = (rng.randint(SIDE - size + 1) for size in block.shape)
    mask[top : top + len(block), left : left + block.shape[1]] = block
    return (mask.T if rng.randint(2) else mask).ravel()


def features(rows, masks):
    """Dividing by a window's contrast makes them blind to the lighting."""
    return rows @ masks.T / (np.ptp(rows, axis=1, keepdims=True) + 10)


def survivors(rows, stage):
    model, least_score = stage
    # A compact model needs only the few masks that it uses.
    scores = model.decision_function(features(rows, masks[model.used_features_]))
    return rows[scores >= least_score]


def cut_and_misses(scores):
    """The score that keeps 97% of the validation faces, and the share of the rest that pass."""
    least_score = np.quantile(scores[: len(checks)], 0.03, method="lower")
    return least_score, np.mean(scores[len(checks) :] >= least_score)


def stack(faces, others):
    return features(np.vstack([faces, others]), masks), np.repeat([1, 0], [len(faces), len(others)])


portraits = (data.lfw_subset()[:100] * 255).round()
parts = np.split(portraits, [60, 80])
faces, checks, test_faces = (windows([*own, *own[:, :, ::-1]], 1) for own in parts)
others, test_others = scenery(0), scenery(1)
masks = np.array([haar_mask() for _ in range(1500)])

n_faces, n_others, cascade = len(test_faces), len(test_others), []
while len(cascade) < 3 and len(others) > 100:
    # Hard negatives: only what every earlier stage took for a face.
    hard, hard_checks = np.array_split(rng.permutation(others)[:3000], 2)
    X_val, y_val = stack(checks, hard_checks)
    model = stumpwise.AdaBoostClassifier(n_estimators=1000, class_weight="balanced").fit(
        *stack(faces, hard),
        X_val=X_val,
        y_val=y_val,
        callback=lambda progress: cut_and_misses(progress.validation_scores)[1] < 0.4,
    )
    cascade.append((model.compact(), cut_and_misses(model.decision_function(X_val))[0]))
    others, test_faces, test_others = (
        survivors(own, cascade[-1]) for own in (others, test_faces, test_others)
    )
    print(
        f"stage {len(cascade)}: {len(model.used_features_):3} features pass "
        f"{len(test_faces) / n_faces:.0%} of new faces, and {len(test_others) / n_others:.1%} of "
        "other windows"
    )

figure, panels = plt.subplots(1, 2 * len(cascade), figsize=(8, 1.4), layout="constrained")
for pair, (model, _) in zip(panels.reshape(-1, 2), cascade, strict=True):
    for panel, index in zip(pair, np.argsort(-model.feature_importances_), strict=False):
        mask = masks[model.used_features_[index]].reshape(SIDE, SIDE)
        panel.imshow(faces.mean(axis=0).reshape(SIDE, SIDE), cmap="gray")
        panel.imshow(np.sign(mask), cmap="PuOr", alpha=0.55 * (mask != 0), vmin=-1.5, vmax=1.5)
        panel.set_axis_off()
plt.savefig("face_cascade.png", dpi=80)
