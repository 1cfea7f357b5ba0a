"""Keeping BLAS to the cores at hand. By itself it ignores a container's quota."""

from collections.abc import Iterator
from contextlib import contextmanager

from fenlei.cores import usable_cores


@contextmanager
def blas_threads(threads: int | None) -> Iterator[None]:
    """At most so many; never more than the environment or the caller has allowed."""
    import scipy.linalg  # noqa: F401  SciPy has a BLAS of its own, which must be loaded to be found
    from threadpoolctl import ThreadpoolController

    blas = ThreadpoolController().select(user_api="blas")
    most = min([threads or usable_cores(), *(one["num_threads"] for one in blas.info())])
    with blas.limit(limits=most):
        yield
