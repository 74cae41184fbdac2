"""How good the alerts were, by what people found."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from twicelook.core.errors import InputError, some
from twicelook.core.keys import code_key, sku_key
from twicelook.core.tables import heading_key, read_table
from twicelook.lane.records import ALERTS, AlertScores, ClipResult, Finding
from twicelook.lane.till_logs.columns import TRANSACTION

_FIELDS = {
    "outcome": ("fault", "result", "verdict", "label", "decision"),
    "transaction": TRANSACTION,
    "clip": ("file", "video"),
    "sku": ("product", "item", "barcode", "ean", "upc", "gtin"),
}
_FAULT = {"fault", "confirmed", "yes", "true", "1", "skip", "swap", "void", *map(heading_key, ALERTS)}
_HONEST = {"honest", "ok", "dismissed", "no", "false", "0", "none", "nofault", "falsealert", "matched"}


@dataclass(frozen=True)
class Outcome:
    transaction: str
    """Or a clip's name, for a log without transaction ids."""
    fault: bool
    sku: str = ""


def read_outcomes(path: Path, codes: Mapping[str, str]) -> list[Outcome]:
    """``codes`` gives the SKU for the ``code_key`` of each name and barcode."""
    table, outcomes = read_table(path, _FIELDS, ["outcome"]), []
    for row in table.rows:
        if not (name := row["transaction"] or row["clip"]):
            raise InputError(f"{table.where(row)}: it needs a 'transaction' or a 'clip'.")
        if (word := heading_key(row["outcome"])) and word not in _FAULT | _HONEST:
            raise InputError(
                f"{table.where(row)}: the outcome {row['outcome']!r} is neither fault nor honest."
            )
        if word:
            outcomes.append(Outcome(name, word in _FAULT, codes.get(code_key(row["sku"]), row["sku"])))
    return outcomes


def score_alerts(
    clips: Sequence[ClipResult], outcomes: Sequence[Outcome], warnings: list[str]
) -> AlertScores:
    """An alert is true if its transaction had a fault, and with that SKU if the outcome names one."""
    found: defaultdict[str, list[Finding]] = defaultdict(list)
    for clip in (clip for clip in clips if not clip.error):
        path = PurePath(clip.file)
        # Reports give only the end of a path.
        endings = ("/".join(path.parts[start:]) for start in range(len(path.parts)))
        for name in {code_key(each) for each in (clip.file, path.stem, *endings)}:
            found[name] += clip.findings
        for name in {code_key(scan.transaction) for scan in clip.scans if scan.transaction} - {
            code_key(PurePath(clip.file).stem)
        }:
            found[name] += [each for each in clip.findings if code_key(each.transaction or "") == name]
    if absent := [each.transaction for each in outcomes if code_key(each.transaction) not in found]:
        absent = [PurePath(name).name if PurePath(name).is_absolute() else name for name in absent]
        warnings.append(f"Outcomes of transactions that are in no clip were left out: {some(absent)}.")
    faults: dict[str, list[str]] = {
        code_key(each.transaction): [] for each in outcomes if code_key(each.transaction) in found
    }
    for each in outcomes:
        if each.fault and code_key(each.transaction) in faults:
            faults[code_key(each.transaction)].append(sku_key(each.sku))
    alerts, caught = [], []
    for name, skus in faults.items():
        raised = [
            {"", sku_key(f.seen or ""), sku_key(f.scanned or "")} for f in found[name] if f.kind in ALERTS
        ]
        alerts += [not about.isdisjoint(skus) for about in raised]
        caught += [any(sku in about for about in raised) for sku in skus]
    return alert_scores(len(faults), alerts, caught)


def alert_scores(transactions: int, alerts: Iterable[bool], faults: Iterable[bool]) -> AlertScores:
    """From whether each alert was true, and whether each fault was alerted."""
    true, found = list(alerts), list(faults)
    return AlertScores(
        transactions=transactions,
        alerts=len(true),
        false_alerts=true.count(False),
        faults=len(found),
        faults_found=sum(found),
        precision=sum(true) / len(true) if true else None,
        recall=sum(found) / len(found) if found else None,
        false_alerts_per_100=100 * true.count(False) / transactions if transactions else None,
    )
