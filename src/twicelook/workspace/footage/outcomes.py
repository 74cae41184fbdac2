"""What people have decided of a run's findings: as a spreadsheet, and as scores of its alerts."""

from collections import defaultdict

from sqlalchemy import Connection

from twicelook.lane.findings.outcomes import alert_scores
from twicelook.lane.records import ALERTS, AlertScores
from twicelook.reports.footage import findings_spreadsheet
from twicelook.workspace.store.items import all_items
from twicelook.workspace.store.runs import get_run, get_summary


def footage_spreadsheet(db: Connection, run: str) -> bytes:
    everything = list(all_items(db, run))
    names = {item.id: item.name for item in everything}
    return findings_spreadsheet(
        (
            names[item.source or item.id],
            item.content.finding,
            item.verdict if item.verdict in ("fault", "honest") else "",
        )
        for item in everything
        if item.content.finding
    )


def alerts_of(db: Connection, run: str) -> AlertScores:
    """A transaction counts once every alert in it has been decided."""
    footage = get_run(db, run, "footage")
    if kept := get_summary(db, run).record:  # a snapshot has no transaction ids to score by
        return AlertScores.model_validate(kept)
    ended = footage.total if footage.settings.lane else 0  # a lane keeps no item for a match
    sales: defaultdict[object, list[tuple[bool, str]]] = defaultdict(list)
    for item in all_items(db, run):
        if (finding := item.content.finding) and item.verdict != "replaced":
            sale = item.content.sale or finding.transaction or item.source
            sales[sale].append((finding.kind in ALERTS, item.verdict))
    done = [each for each in sales.values() if all(verdict not in ALERTS for _, verdict in each)]
    findings = [finding for each in done for finding in each]
    return alert_scores(
        len(done) + max(0, ended - len(sales)),
        (verdict == "fault" for alert, verdict in findings if alert),
        (alert for alert, verdict in findings if verdict == "fault"),
    )
