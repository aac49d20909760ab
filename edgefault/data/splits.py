"""Training, validation and test sets that share no group."""

import numpy as np
from numpy.typing import ArrayLike

from edgefault.errors import InputError

_TRAIN, _VALIDATION, _TEST = range(3)
_SHARES = np.array([0.75, 0.10, 0.15])
# A draw this near the shares is kept, so that seeds differ rather than all finding the one best split.
_NEAR_ENOUGH = 0.04


def split_by_group(
    labels: ArrayLike, groups: ArrayLike, seed: int = 0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Indices for training, validation and test, near 75/10/15 in every class.

    Every class is in training and, as far as the groups allow, in the test set and then in validation.
    """
    classes, class_of = np.unique(np.asarray(labels), return_inverse=True)
    names, first_seen, group_of = np.unique(np.asarray(groups), return_index=True, return_inverse=True)
    # Numbered as they come, so that the split does not depend on their names.
    group_of = first_seen.argsort().argsort()[group_of]
    if len(class_of) != len(group_of):
        raise InputError(
            f"There are {len(class_of)} labels but {len(group_of)} groups. Give one of each per item."
        )
    if len(classes) < 2:
        found = f"only one class, {classes[0]}" if len(classes) else "no recordings"
        raise InputError(f"The data holds {found}. Training needs recordings of at least two classes.")
    counts = np.zeros((len(names), len(classes)))
    np.add.at(counts, (group_of, class_of), 1)
    shares = counts / counts.sum(axis=0)
    rng = np.random.default_rng(seed)
    draws = []
    for _ in range(max(1, min(50, 5000 // len(names)))):
        place = _draw(shares, rng)
        held = np.array([shares[place == part].sum(axis=0) for part in range(3)])
        absent = (held == 0).sum(axis=1)
        error = abs(held - _SHARES[:, None]).max()
        draws.append(((absent.max() == len(classes), absent[_TEST], absent[_VALIDATION], error), place))
        if not absent.any() and error < _NEAR_ENOUGH:
            break
    (has_empty_part, *_), place = min(draws, key=lambda draw: draw[0])
    if has_empty_part:
        per_class = ", ".join(
            f"{name} {n}" for name, n in zip(classes, (counts > 0).sum(axis=0), strict=True)
        )
        raise InputError(
            f"There are too few groups for separate training, validation and test sets ({per_class}). "
            "Record at least three of each class; recordings with one `group` in labels.csv count as one."
        )
    train, validation, test = (np.flatnonzero(place[group_of] == part) for part in range(3))
    return train, validation, test


def _draw(shares: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A part for each group, given each group's share of each class."""
    place = np.full(len(shares), _TRAIN)
    holds = shares > 0
    in_training = holds.sum(axis=0)
    held = np.zeros((3, shares.shape[1]))
    order = rng.permutation(len(shares))

    def move(group: int, part: int) -> bool:
        if place[group] != _TRAIN or (in_training[holds[group]] == 1).any():
            return False
        place[group] = part
        in_training[holds[group]] -= 1
        held[part] += shares[group]
        return True

    for part in (_TEST, _VALIDATION):
        for rarest in np.argsort(in_training):
            if held[part, rarest] == 0:
                able = order[holds[order, rarest]]
                # Groups that fit come first, in random order; then the others, smallest first.
                excess = np.maximum(shares[able].max(axis=1), 1.5 * _SHARES[part])
                any(move(group, part) for group in able[np.argsort(excess, kind="stable")])
    for part in (_TEST, _VALIDATION):
        for group in order:
            wanted = _SHARES[part] - held[part]
            if shares[group] @ (2 * wanted - shares[group]) > 0:
                move(group, part)
    tested = np.flatnonzero(place == _TEST)
    if not (place == _VALIDATION).any() and len(tested) > 1:
        place[tested[0]] = _VALIDATION
    return place
