"""How a method went about its work, apart from whether it was right."""

from collections import Counter
from collections.abc import Sequence

from twicelook.core.errors import some
from twicelook.datasets.formats.method_traces import Trace
from twicelook.scoring.record import Conduct


def conduct(traces: Sequence[Trace]) -> Conduct | None:
    if not traces:
        return None
    timed = [trace.cpu_seconds for trace in traces if trace.cpu_seconds is not None]
    return Conduct(
        images=len(traces),
        routes=dict(Counter(" > ".join(trace.tools) or "none" for trace in traces).most_common()),
        calls_per_image=sum(len(trace.tools) for trace in traces) / len(traces),
        most_calls=max(len(trace.tools) for trace in traces),
        tool_failures=dict(Counter(tool for trace in traces for tool in trace.failed).most_common()),
        review_reasons=dict(Counter(code for trace in traces for code in trace.reasons).most_common()),
        cpu_seconds=sum(timed) / len(timed) if timed else None,
        seen_images=sum(bool(trace.overlaps) for trace in traces),
    )


def overlap_warnings(method: str, traces: Sequence[Trace]) -> list[str]:
    if not (seen := [trace for trace in traces if trace.overlaps]):
        return []
    return [
        f"{method}: {len(seen):,} of {len(traces):,} test images overlap its references or training set, "
        f"so its scores flatter it: {some([trace.image for trace in seen])}. "
        f"The first has the {seen[0].overlaps[0]}."
    ]
