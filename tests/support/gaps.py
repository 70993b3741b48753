"""The gap between two arms' errors, as a study computes it."""

from qreferee.statistics.comparison import contrast_errors


def compare_errors(squared_a, squared_b, **options):
    return contrast_errors([1, -1], [squared_a, squared_b], **options)
