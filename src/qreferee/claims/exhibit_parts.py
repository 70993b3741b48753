"""Columns of plain text."""

from qreferee.findings import Column


def texts(*headings: str) -> list[Column]:
    return [Column(heading=heading) for heading in headings]
