"""Accumulators that count each partition once. See `accumulus.spark`."""
