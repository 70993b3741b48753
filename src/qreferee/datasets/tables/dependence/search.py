"""Try each kind of dependence in turn, the plainest evidence first."""

from qreferee.datasets.tables.dependence.clusters import by_clusters
from qreferee.datasets.tables.dependence.evidence import Dependence
from qreferee.datasets.tables.dependence.order import by_file_order, by_time
from qreferee.datasets.tables.dependence.subjects import Subjects
from qreferee.datasets.tables.table import Table


def find_dependence(table: Table) -> Dependence | None:
    """What the table's split overlooks. An entry that says how its rows relate is believed."""
    if table.given.says_how_rows_relate:
        return None
    subjects, last_share = Subjects(table), table.settled.held_back_share
    if table.settled.group:
        # The identifier that was found may be a visit's, within a patient's.
        return subjects.by_name()
    return (
        subjects.by_name()
        or by_time(table, last_share)
        or subjects.by_content()
        or by_file_order(table, last_share)
        or by_clusters(table)
    )
