"""Omni3D-Bench's scores, and how well intervals hold."""

import numpy as np

from tvp_engine.evaluation.truth import STRICT, THRESHOLDS


def relative_error(predicted, true):
    return np.abs(np.asarray(predicted, float) - true) / np.abs(true)


def strict(errors):
    return 100 * np.mean(np.asarray(errors) < STRICT)


def mra(errors):
    return 100 * np.mean(np.asarray(errors)[:, None] < THRESHOLDS)


def interval_report(predicted, intervals, true):
    """Coverage, median width, and the median error of the narrower and the wider half."""
    predicted, true, (low, high) = np.array(predicted), np.array(true), np.transpose(intervals)
    widths, errors = (high - low) / np.maximum(np.abs(predicted), 1e-9), relative_error(predicted, true)
    narrow = widths <= np.median(widths)
    return (
        f"intervals hold {np.mean((low <= true) & (true <= high)):.1%}, median width {np.median(widths):.0%}, "
        f"median error {np.median(errors[narrow]):.1%} in the narrower half "
        f"and {np.median(errors[~narrow]):.1%} in the wider"
    )
