"""From a protocol to every job of its study."""

from qreferee.protocol.planner import Planner
from qreferee.protocol.schema import Protocol
from qreferee.store.jobs import TIMINGS, Plan


def make_plan(protocol: Protocol, planner: Planner) -> Plan:
    commitment = planner.add("commit_seeds", "", {"seeds": protocol.commitment()}, [])
    groups = protocol.add_jobs(planner, commitment.output("seeds"))
    inputs = list(dict.fromkeys(reference for group in groups.values() for reference in group))
    parameters = {
        "study": planner.study.name,
        "protocol": protocol.model_dump(mode="json"),
        "order": _order(protocol),
        "groups": groups,
        "alarms": [alarm.model_dump() for alarm in planner.alarms],
        "departures": planner.departures,
        "freeze": planner.freeze,
    }
    analysis = planner.add("analyse", "", parameters, inputs, seconds=2, memory_mb=800)
    analysed = [analysis.output("analysis")]
    planner.add("format_tables", "", {}, analysed)
    if timings := groups.get("timings"):
        shown = planner.add("resources", "", {}, [analysis.output("scores"), *timings])
        analysed = [*analysed, shown.output(f"{TIMINGS}shown")]
    figures = planner.add("figures", "", {}, analysed, seconds=len(protocol.claims))
    planner.add("report", "", {}, [*analysed, figures.output("figures")])
    return Plan(list(planner.jobs.values()))


def _order(protocol: Protocol) -> list[list[str]]:
    """Digests ignore the order of keys, but the report follows that of the arms and claims."""
    return [list(value) for value in protocol.model_dump().values() if isinstance(value, dict)]
