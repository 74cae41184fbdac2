"""From joined inputs to the result record. Nothing here touches a file, so a report can be scored again."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from twicelook.core.boxes import Flags
from twicelook.core.errors import Advice, Message
from twicelook.core.keys import UNKNOWN, sku_key
from twicelook.datasets.joining.join import Joined, Method
from twicelook.scoring.average_precision import Ranking
from twicelook.scoring.bootstrap import draw_groups, resample, variance
from twicelook.scoring.breakdowns import Scorer
from twicelook.scoring.comparison import Contender, compare, own_interval, verdict, with_baskets
from twicelook.scoring.conduct import conduct, overlap_warnings
from twicelook.scoring.curves import calibration, own_review, review_curve, sweep
from twicelook.scoring.diagnosis import diagnose
from twicelook.scoring.gates import gates_of
from twicelook.scoring.groups import MIN_GROUPS, Groups, resampling_groups
from twicelook.scoring.label_suspects import label_suspects
from twicelook.scoring.mistakes import confusions, worst_images
from twicelook.scoring.record import MethodScores, Resampling, Scores, Settings
from twicelook.scoring.slices import attribute_slices, difficulty_slices
from twicelook.scoring.table import ERRORS, Kind, MatchTable, build_table

# Fewer draws than this give a standard error that is itself mostly noise.
MIN_RESAMPLES = 20


def score(
    joined: Joined, settings: Settings, *, unknown_is_sku: bool = False
) -> tuple[Scores, list[MatchTable]]:
    """``unknown_is_sku`` is the rule of reports of revision 1, for checking them by their own rule."""
    unknown = [] if unknown_is_sku else [at for at, sku in enumerate(joined.skus) if sku_key(sku) == UNKNOWN]
    images, skus = len(joined.images), len(joined.skus)
    groups = resampling_groups(joined.images, joined.truth, settings.group_by)
    by_attribute = attribute_slices(joined.images, settings.by)
    resampling = _resampling(groups, settings.resamples)
    draws = draw_groups(groups.count, resampling.resamples, settings.seed) if resampling.resamples else None

    tables, contenders, warnings = [], [], [*joined.notes, *_difficult_note(joined, settings)]
    for method in joined.methods:
        table = build_table(joined.truth, method.boxes, images, skus, settings, unknown)
        ranking = Ranking.of(table.matches)
        scores = _method_scores(method, table, ranking, joined, settings, by_attribute)
        resampled = {} if draws is None else resample(table, ranking, groups.of_image, draws)
        for metric, values in resampled.items():
            if (value := getattr(scores, metric)) is not None:
                spread = variance(values.values, groups.count, values.lone)
                scores.intervals[metric] = own_interval(value, spread, groups.count, values.items)
        tables.append(table)
        contenders.append(Contender(scores, table.exact, resampled))
        warnings += diagnose(method.name, table, joined, settings) + overlap_warnings(
            method.name, method.traces
        )

    comparisons, verdicts = [], []
    for a, b in combinations(contenders, 2):
        results = list(compare(a, b, groups, resampling.note))
        comparisons += results
        verdicts.append(with_baskets(verdict(results, settings.decide_by), a, b, groups))
    methods = [contender.scores for contender in contenders]
    return Scores(
        settings=settings,
        images=images,
        products=methods[0].products,
        skus=sum(sku.products > 0 and sku.images > 0 for sku in methods[0].by_sku),
        methods=methods,
        comparisons=comparisons,
        verdicts=verdicts,
        resampling=resampling,
        label_suspects=label_suspects(tables, joined),
        gates=gates_of(methods, comparisons, settings),
        warnings=warnings,
    ), tables


def _resampling(groups: Groups, resamples: int) -> Resampling:
    note = f"Intervals are 95%, from {resamples:,} resamples of {groups.description}."
    if resamples == 0:
        note = "No intervals were computed: --resamples 1000 adds them."
    elif groups.count < MIN_GROUPS:
        resamples = 0
        note = f"Too few groups for an interval: {groups.description}, and it takes {MIN_GROUPS}."
    return Resampling(unit=groups.unit, count=groups.count, resamples=resamples, note=note)


def _difficult_note(joined: Joined, settings: Settings) -> list[str]:
    count = int(joined.truth.difficult.sum())
    if not count or settings.ignore_difficult:
        return []
    return [
        Message(
            f"{count:,} products are marked difficult and count like any other.",
            Advice("{ignore_difficult} skips them."),
        )
    ]


def _method_scores(
    method: Method,
    table: MatchTable,
    ranking: Ranking,
    joined: Joined,
    settings: Settings,
    by_attribute: Mapping[str, Mapping[str, Flags]],
) -> MethodScores:
    prices = None if joined.prices is None else np.array([price or 0.0 for price in joined.prices])
    scorer = Scorer(table, ranking, prices, joined.in_pixels)
    figures, by_sku, curve = scorer.whole(joined.skus)
    mine, theirs = table.kinds_by_image
    return MethodScores(
        **figures,
        name=method.name,
        predictions=len(table.predictions),
        intervals={},
        fp_kinds={kind.key: mine[:, kind].sum() for kind in ERRORS if kind != Kind.MISSED},
        fn_kinds={
            kind.key: theirs[:, kind].sum()
            for kind in ERRORS
            if kind not in (Kind.DUPLICATE, Kind.BACKGROUND)
        },
        confusions=confusions(table, joined.skus),
        worst_images=worst_images(table, joined),
        by_difficulty=scorer.slices(
            difficulty_slices(joined.images, theirs[:, : Kind.UNCOUNTED].sum(axis=1))
        ),
        by_sku=by_sku,
        by_attribute={field: scorer.slices(parts) for field, parts in by_attribute.items()},
        precision_at_recall=curve,
        sweep=sweep(table),
        calibration=calibration(table),
        review_curve=review_curve(table, settings.conf),
        review=None if method.review is None else own_review(table, method.review),
        conduct=conduct(method.traces),
    )
