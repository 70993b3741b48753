"""`qreferee verify --recompute`."""

from rich.text import Text

from qreferee.commands.console import say
from qreferee.commands.run import available_cores
from qreferee.running.agreement import ABSOLUTE_TOLERANCE, RELATIVE_TOLERANCE, Agreement
from qreferee.running.partial_verdicts import PartialAgreement
from qreferee.running.recompute import recompute
from qreferee.store.faults import Fault
from qreferee.store.jobs import Job
from qreferee.store.layout import Study
from qreferee.store.manifest import Manifest


def recompute_and_say(study: Study, manifest: Manifest) -> bool:
    """Whether something was recomputed, and all that was agrees with the results."""

    def say_finished(job: Job) -> None:
        say(f"  recomputed: {job.stage} {job.label}".rstrip())

    source = "archived" if manifest.freeze else "installed"
    say(f"Recomputing {study.name} with the {source} source.")
    outcome = recompute(study, manifest, available_cores(), say_finished)
    found = outcome.agreement
    if outcome.skipped and not outcome.stored and not outcome.rebuilt:
        say(Text(f"{study.name}: NOT recomputed", "bold red"))
        say(f"  None of its data sets is at hand: {', '.join(outcome.skipped)}.")
        say("  Ask the authors for the data file, and put it in the unzipped bundle's folder.")
        return False
    if found.faults:
        say(Text(f"{study.name}: NOT reproduced", "bold red"))
    else:
        say(Text(f"{study.name}: reproduced{' in part' * bool(outcome.skipped)}", "bold green"))
    if manifest.freeze:
        say("  The archived source turns the frozen protocol into the frozen plan.")
    if outcome.stored:
        say(f"  Started from the stored copy of: {', '.join(outcome.stored)}.")
    if outcome.skipped:
        say(f"  Skipped, as not at hand: {', '.join(outcome.skipped)}.")
    if outcome.near_ties:
        say(
            f"  Near ties tipped the other way here, in {outcome.near_ties:,} of the tuning jobs. "
            "The recorded choices are as good within the tolerance, and were followed."
        )
    _say_agreement(study, found)
    if outcome.partial and not outcome.partial.faults:
        _say_partial(outcome.partial)
    return not found.faults


def _say_agreement(study: Study, found: Agreement) -> None:
    if found.differences:
        for difference in found.differences:
            say(f"  {Fault('made elsewhere', study.results, difference)}")
        say(
            f"  {found.identical:,} artifacts are identical, and {found.close:,} have their "
            f"values within {RELATIVE_TOLERANCE:.1%} plus {ABSOLUTE_TOLERANCE:g}. Another "
            f"{found.uncompared:,} are intermediate or hold only text, and were not compared."
        )
    else:
        say(f"  Same libraries and processor: {found.identical:,} content digests are equal.")
    for fault in found.faults:
        say(f"  {fault}")
    if found.changed_verdicts == []:
        say("  Every verdict is the same.")


def _say_partial(found: PartialAgreement) -> None:
    if found.whole:
        say(f"  These claims need no skipped set, and are the same: {', '.join(found.whole)}.")
    if found.slices:
        say(
            f"  Other claims need a skipped set. Their {found.slices:,} comparisons on the sets at "
            f"hand have the same gaps and p-values, and {found.slices - found.undecided:,} the "
            "same verdicts."
            + " The rest turn on an adjustment that needs the skipped sets."
            * bool(found.undecided)
        )
    if not found.whole and not found.slices:
        say("  No verdict was compared, since the analysis needs the skipped sets.")
