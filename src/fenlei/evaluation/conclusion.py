"""What a comparison comes to: the model to use, its lead, its speed and its folder."""

from typing import TYPE_CHECKING

from fenlei.evaluation.significance import Interval

if TYPE_CHECKING:
    from fenlei.evaluation.comparison import Comparison, Standing

_NOTICEABLE = 1.5  # a smaller ratio of speeds may be the timing's own noise


def conclude(comparison: "Comparison") -> str:
    by_name, change = {model.name: model for model in comparison.models}, comparison.change
    if change and comparison.passed is not None:
        old, new = by_name[change.old], by_name[change.new]
        if comparison.passed:
            lead = _lead(change.accuracy, old)
            return f"The gate passed. Use {new.name}: {lead}. {_cost(new, old)}"
        return (
            f"The gate failed. Keep {old.name}: {new.name} is worse beyond noise "
            f"{', and '.join(change.regressions)}. {_cost(old, new)}"
        )
    best, *others = comparison.models
    if not others:
        return f"Only {best.name} was scored. Its folder is {best.folders[0]}"
    as_good = [
        model
        for model in others
        if all(gap.verdict != "worse" for gap in _gaps(comparison, model, best))
        and model.texts_per_second > _NOTICEABLE * best.texts_per_second
    ]
    chosen = max(as_good, key=lambda model: model.texts_per_second, default=best)
    rival = others[0] if chosen is best else best
    accuracy, macro_f1 = _gaps(comparison, chosen, rival)
    but = f", but it is worse in macro-F1 by {-macro_f1.value * 100:.2f} points"
    lead = _lead(accuracy, rival) + but * (macro_f1.verdict == "worse")
    return f"Use {chosen.name}: {lead}. {_cost(chosen, rival)}"


def _gaps(comparison: "Comparison", model: "Standing", rival: "Standing") -> list[Interval]:
    """In accuracy and macro-F1, `model` minus `rival`."""
    pair = {model.name, rival.name}
    found = next(one for one in comparison.differences if {one.model, one.against} == pair)
    gaps = [found.accuracy, found.macro_f1]
    if found.model == model.name:
        return gaps
    return [Interval(-gap.value, -gap.high, -gap.low) for gap in gaps]


def _lead(gap: Interval, rival: "Standing") -> str:
    if abs(gap.value) < 1e-12:
        return f"it is as accurate as {rival.name}"
    return (
        f"it {'leads' if gap.value > 0 else 'trails'} {rival.name} by {abs(gap.value) * 100:.2f} "
        f"points of accuracy, which is {'real' if gap.verdict == 'better' else gap.verdict}"
    )


def _cost(model: "Standing", rival: "Standing") -> str:
    ratio = model.texts_per_second / rival.texts_per_second
    times = f"{float(f'{max(ratio, 1 / ratio):.2g}'):,g} times"
    speed = "is about as fast as"
    if max(ratio, 1 / ratio) > _NOTICEABLE:
        speed = f"is {times} as fast as" if ratio > 1 else f"takes {times} as long to answer as"
    return f"{model.name} {speed} {rival.name}. Its folder is {model.folders[0]}"
