"""Inference in a Gaussian chain, which is AICO's E-step, by messages and by one banded solve.

Rawlik, Toussaint and Vijayakumar, "An Approximate Inference Approach to Temporal Optimization in
Optimal Control", NIPS 2010.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpbtrf, dtbtrs

from armada.arrays import Floats


class Chain(NamedTuple):
    """x[0] = 0 and x[k+1] ~ N(A x[k] + a, P), with a factor exp(r'x - x'Rx / 2) on each state."""

    transition: Floats  # A: (steps, n, n), upper triangular
    drift: Floats  # a: (steps, n)
    noise: Floats  # The diagonal of P: (steps, n)
    precision: Floats  # R: (steps + 1, n, n)
    information: Floats  # r: (steps + 1, n)


class Beliefs(NamedTuple):
    mean: Floats
    covariance: Floats
    cross: Floats  # Cov(x[k+1], x[k])
    log_evidence: float


class Messages:
    """The reference. The likeliest noise in step k, from x, is P (pull[k] - stiffness[k] x)."""

    def __init__(self, chain: Chain) -> None:
        A, a, noise, R, r = chain
        steps, n = a.shape
        eye = np.eye(n)
        P = noise[:, :, None] * eye

        # Forward: the prediction N(s, S), and N(m, C) once the state's own factor is in.
        m, C = np.zeros_like(r), np.zeros_like(R)
        s, S, log_evidence = np.zeros(n), np.zeros((n, n)), 0.0
        for k in range(steps + 1):
            blend, surprise = eye + S @ R[k], r[k] - R[k] @ s
            C[k] = np.linalg.solve(blend, S)
            m[k] = s + C[k] @ surprise
            log_evidence += r[k] @ s - s @ R[k] @ s / 2 + surprise @ C[k] @ surprise / 2
            log_evidence -= np.linalg.slogdet(blend).logabsdet / 2
            if k < steps:
                s, S = A[k] @ m[k] + a[k], P[k] + A[k] @ C[k] @ A[k].T

        # Backward: all that follows a state, as a factor exp(v'x - x'Ux / 2) on it.
        v, U, M = np.zeros_like(r), np.zeros_like(R), np.zeros_like(A)
        self.pull, self.stiffness = np.zeros_like(a), np.zeros_like(A)
        for k in reversed(range(steps)):
            ahead = U[k + 1] + R[k + 1]
            M[k] = np.linalg.inv(eye + ahead @ P[k])
            self.pull[k] = M[k] @ (v[k + 1] + r[k + 1] - ahead @ a[k])
            self.stiffness[k] = M[k] @ ahead @ A[k]
            U[k], v[k] = A[k].T @ self.stiffness[k], A[k].T @ self.pull[k]

        covariance = np.linalg.solve(eye + C @ U, C).astype(float)
        mean = m + np.matvec(covariance, v - np.matvec(U, m))
        self.beliefs = Beliefs(mean, covariance, M.mT @ A @ covariance[:-1], float(log_evidence))


class Banded:
    """The same beliefs from a Cholesky factor of the joint precision of x[1:].

    The `mean` comes first, as it takes a fraction of the time.
    """

    def __init__(self, chain: Chain) -> None:
        A, a, noise, R, r = self._chain = chain
        steps, n = a.shape
        sharpness = 1 / noise
        # Each state's rows of the precision: the block on the diagonal, and the one beside it.
        blocks = np.zeros((steps, n, 2 * n))
        beside = A[1:].mT.copy()  # Products of contiguous arrays are far quicker.
        beside *= -sharpness[1:, None]
        blocks[:-1, :, :n], blocks[:-1, :, n:] = R[1:-1] - beside @ A[1:], beside
        blocks[-1, :, :n] = R[-1]
        band = _band_of(blocks).copy()
        band[..., 0] += sharpness
        self._factor, failed = dpbtrf(band.reshape(-1, n + 1).T, lower=True, overwrite_ab=True)
        if failed:
            raise np.linalg.LinAlgError("The chain's precision is not positive definite.")
        information = r.copy()
        information[1:] += a * sharpness
        information[1:-1] += np.matvec(beside, a[1:])
        whitened = self.whiten(information[None])[0]
        self.mean = self.shift(whitened)
        self.gain = float(whitened @ whitened) / 2  # In log density, over x = 0.

    @cached_property
    def beliefs(self) -> Beliefs:
        """Takahashi's recurrence gives just the blocks of the inverse that the M-step needs."""
        A, a, noise, R, _ = self._chain
        steps, n = a.shape
        blocks = np.zeros((steps, n, 2 * n))
        _band_of(blocks)[:] = self._factor.T.reshape(steps, n, n + 1)
        inverse = np.linalg.inv(blocks[..., :n])
        gain = inverse @ blocks[..., n:]
        covariance, cross = np.zeros_like(R), np.zeros_like(A)
        covariance[1:] = inverse @ inverse.mT
        for k in range(steps - 1, 0, -1):
            cross[k] = -covariance[k + 1] @ gain[k - 1].T
            covariance[k] -= gain[k - 1] @ cross[k]
        spread = np.sum(a * a / noise + np.log(noise)) / 2 + np.log(self._factor[0]).sum()
        return Beliefs(self.mean, covariance, cross, self.gain - spread)

    def whiten(self, informations: Floats) -> Floats:
        """Half a solve for each of (count, steps + 1, n). Products of rows are covariances."""
        flat = informations[:, 1:].reshape(len(informations), -1)
        whitened: Floats = dtbtrs(self._factor, flat.T, uplo="L")[0].T
        return whitened

    def shift(self, whitened: Floats) -> Floats:
        """The other half: how far that information moves the mean."""
        shift = np.zeros(self._chain.information.shape)
        shift[1:] = dtbtrs(self._factor, whitened, uplo="L", trans="T")[0].reshape(shift[1:].shape)
        return shift


def _band_of(blocks: Floats) -> Floats:
    """A view of each row's n + 1 entries from the diagonal on, which is how LAPACK holds them."""
    (steps, n, _), (block, row, entry) = blocks.shape, blocks.strides
    return np.ndarray((steps, n, n + 1), float, blocks, strides=(block, row + entry, entry))
