"""The scan's advice on the cutoff, the depth and the tensor order, in words."""

from app.report.wording import counted, needs_phrase
from app.scan.expressivity.report import percentage
from app.scan.expressivity.result import AtCutoff, Expressivity


def advice_lines(scan: Expressivity) -> list[str]:
    """The lines of the report's answer that say what to choose."""
    advice = scan.advice
    [summary] = [summary for summary in scan.by_cutoff if summary["cutoff"] == advice["cutoff"]]
    cutoff = f"{advice['cutoff']:g} Å"

    lines = _for_the_twists(scan)
    if not advice["keeps_frames_whole"] or not advice["separates_all"]:
        lines.append(_try_a_larger_cutoff(scan, summary))
    elif not scan.twists:
        reason = "which keeps the frames whole and apart"
        if advice["cutoff"] > min(summary["cutoff"] for summary in scan.by_cutoff):
            reason += ", and spans them in few layers"
        lines.append(f"Advice: take at least {cutoff}, {reason}.")

    layers = counted(advice["layers"], "layer")
    span = f"At {cutoff}, it takes {layers} to see across a typical frame."
    if len(scan.by_cutoff) == 1:
        span += " To compare cutoffs, list several."
    lines.append(span)
    if scan.label:
        lines.append(
            "These are lower limits. gwl advise finds the setting that the labels are worth."
        )
    if not scan.twists:
        lines += _to_keep_frames_apart(scan, summary)
    return lines


def _try_a_larger_cutoff(scan: Expressivity, best: AtCutoff) -> str:
    """For when even the best of the cutoffs leaves frames in pieces, or lets structures collide."""
    remedy = "a larger cutoff"
    faults = []
    if not scan.advice["keeps_frames_whole"]:
        faults.append(f"{percentage(best['share_in_pieces'])} of the frames fall into pieces")
    if not scan.advice["separates_all"]:
        networks = "every network"
        if scan.periodic_depth:  # crystals were only followed so far
            networks += f" of up to {counted(scan.periodic_depth, 'hop')}"
            remedy += " or more --layers"
        faults.append(f"some different structures look the same to {networks}")
    where = f"at {best['cutoff']:g} Å"
    if len(scan.by_cutoff) > 1:
        where = f"even {where}"
    return f"Advice: try {remedy}, since {where} {' and '.join(faults)}."


def _for_the_twists(scan: Expressivity) -> list[str]:
    """What it takes at each cutoff to see the twists that the labels depend on."""
    if not scan.twists:
        return []
    if not any(twist["is_clear"] for twist in scan.twists):
        return [
            "Advice: the evidence is weak. The labels may vary along a twist that needs tensors."
        ]
    lines = []
    for summary in sorted(scan.by_cutoff, key=lambda summary: summary["cutoff"]):
        needs = summary["needs"]
        if not needs:
            verdict = "no tensor order or depth can fit the labels. Take a larger cutoff."
        elif needs[0]["order"] == 0:
            layers = counted(needs[0]["layers"], "layer")
            verdict = f"the twists show without tensors, from {layers} on."
        else:
            verdict = f"fitting the labels needs {needs_phrase(needs)}."
        lines.append(f"Advice: at {summary['cutoff']:g} Å, {verdict}")
    return lines


def _to_keep_frames_apart(scan: Expressivity, best: AtCutoff) -> list[str]:
    if any(need["order"] > 0 for need in best["needs"]):
        return [f"Keeping its frames apart there needs {needs_phrase(best['needs'])}."]
    distances_suffice = best["smallest_depths"]["igwl_2"] is not None
    if scan.advice["separates_all"] and not distances_suffice:
        return ["Distances alone are not enough there, so choose a model that sees angles or more."]
    return []
