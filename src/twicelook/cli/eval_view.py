"""An evaluation on the terminal."""

from twicelook.cli.terminal import say, show_table
from twicelook.reports.evaluation import tables
from twicelook.scoring.record import Scores, TrackRecord


def show_evaluation(scores: Scores, *, details: bool = False) -> None:
    """Print the scores, then the verdict and the gates. Warnings are the caller's to show."""
    shown = [tables.headline(scores), tables.errors(scores), tables.money(scores), tables.conduct(scores)]
    shown += tables.image_breakdowns(
        scores, list(scores.methods[0].by_attribute) if details else scores.settings.by
    )
    shown.append(tables.confusions(scores, 10 if details else 3))
    if details:
        by_sku = tables.by_sku(scores, sum(len(method.by_sku) for method in scores.methods))
        shown += [tables.coco(scores), by_sku, tables.sweep(scores), tables.worst_images(scores)]
        shown.append(tables.label_suspects(scores))
    say(tables.scope(scores) + "\n")
    for full in (*shown, tables.comparisons(scores)):
        # The short form fits a terminal of 80 columns.
        table = full if details else full.without("Products", "SKU right", "Over", "Under")
        if table.rows:
            show_table(table.header, table.rows, table.title)
    say(scores.resampling.note)
    if scores.resampling.unit == "runs" and scores.settings.group_by is None:
        say("--group-by image takes the images as independent.")
    if scores.label_suspects and not details:
        say(f"Labels to check: {len(scores.label_suspects)}. --details lists them and --report shows them.")
    _show_decisions(scores)


def show_tracks(scores: TrackRecord, *, details: bool = False) -> None:
    say(tables.scope(scores) + "\n")
    for table in (
        tables.trackers(scores),
        *[tables.worst_tracks(scores)] * details,
        tables.comparisons(scores),
    ):
        if table.rows:
            show_table(table.header, table.rows, table.title)
    say(scores.resampling.note)
    _show_decisions(scores)


def _show_decisions(scores: Scores | TrackRecord) -> None:
    for verdict in scores.verdicts:
        say("\n" + verdict.summary)
        for line in tables.reasons(verdict, scores.resampling.unit):
            say(f"  {line}")
    if scores.gates:
        say()
    for gate in scores.gates:
        say(f"{'pass' if gate.passed else 'FAIL'} {gate.summary}")


def show_summary(scores: Scores) -> None:
    """A row for each method, which stays readable where there are many."""
    say(tables.scope(scores) + "\n")
    for table in (tables.summary(scores), tables.conduct(scores).without("Tool failures")):
        show_table(table.header, table.rows, table.title)
