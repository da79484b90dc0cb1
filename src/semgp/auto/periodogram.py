"""The strongest frequency in values at uneven places, by a Fourier transform of fine bins."""

import math
from typing import NamedTuple

import numpy as np

from semgp.auto import tuning

_OVERSAMPLING, _BINS_PER_CYCLE = 4, 8  # frequencies for each cycle of the span; at the highest


class Peak(NamedTuple):
    nats: float  # of evidence for it, beyond what the best of so many frequencies has by chance
    frequency: float  # in radians for each unit of the angle
    phase: float
    amplitude: float


def strongest_peak(
    angles: np.ndarray, pulls: np.ndarray, masses: np.ndarray, most_cycles: float
) -> Peak:
    """Of `amplitude * sin(frequency * angle + phase)`, by least squares on rows of any spacing.

    A row's `pull` is its weight times its error, in the errors' deviations, and its `mass` is its
    weight. Under an envelope, the first is multiplied by that and the second by its square.
    """
    low, span = angles.min(), np.ptp(angles)
    bins = 1 << math.ceil(math.log2(_BINS_PER_CYCLE * max(most_cycles, 8)))
    places = np.rint((angles - low) * (bins / span)).astype(np.intp)
    spectrum = np.fft.rfft(np.bincount(places, pulls), _OVERSAMPLING * bins)
    first, last = round(_OVERSAMPLING * tuning.LEAST_CYCLES), round(_OVERSAMPLING * most_cycles)
    spectrum = spectrum[first : last + 1]
    power = spectrum.real**2 + spectrum.imag**2
    at, total = int(power.argmax()), float(masses.sum())
    frequency = math.tau * (first + at) / _OVERSAMPLING / span
    phase = float(np.angle(spectrum[at])) + math.pi / 2 - frequency * low
    nats = float(power[at]) / total - math.log(len(power))
    return Peak(nats, frequency, math.remainder(phase, math.tau), 2 * math.sqrt(power[at]) / total)
