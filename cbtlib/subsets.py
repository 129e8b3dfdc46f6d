"""Some of a study's subjects, without a copy of their networks."""

from typing import Any, cast

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin


class Subset(NDArrayOperatorsMixin):
    """Networks that are read from the study's array as they are indexed.

    The built-in methods ask only for its `shape` and for blocks of it, so workers fit them straight
    from the one copy of the study that they share. Any other use as an array works on a copy.

    Examples
    --------
    >>> some = Subset(np.arange(5.0).reshape(5, 1, 1, 1), np.array([4, 4, 1]))
    >>> some.shape, some[1:].ravel()
    ((3, 1, 1, 1), array([4., 1.]))
    """

    def __init__(self, networks: np.ndarray, subjects: np.ndarray) -> None:
        self._networks, self._subjects = np.asarray(networks, dtype=np.float64), subjects
        self.shape, self.ndim = (len(subjects), *networks.shape[1:]), networks.ndim

    def __len__(self) -> int:
        return len(self._subjects)

    def __getitem__(self, index: Any) -> np.ndarray:
        index = index if isinstance(index, tuple) else (index,)
        who, *rest = (slice(None), *index) if index[0] is Ellipsis else index
        subjects = self._subjects[who]
        if isinstance(who, slice) and any(isinstance(part, np.ndarray) for part in rest):
            subjects = subjects[:, None]  # as in networks[:, rows, columns]
        return self._networks[subjects, *rest]

    def transpose(self, *axes: Any) -> np.ndarray:
        """Still without a copy if the subjects stay first, as they do in `views_first`."""
        if axes and np.ravel(axes)[0] == 0:
            return subset(self._networks.transpose(*axes), self._subjects)
        return self[:].transpose(*axes)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self[:], name)


def subset(networks: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """`networks[subjects]` without the copy, for `networks` that have passed `as_networks`."""
    return cast(np.ndarray, Subset(networks, subjects))  # type: ignore[abstract]
