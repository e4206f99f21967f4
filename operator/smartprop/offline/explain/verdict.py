"""Why one split beat the next, in a sentence."""

from smartprop.api.record import Split
from smartprop.api.schema import Model
from smartprop.planner.findings import show_split

# What a split does if it is the cheaper in a cost term.
MERITS = {
    "balance": "spreads the load more evenly over the clusters",
    "scarcity": "leaves more room for the sizes of pod that this fleet runs short of",
    "fragmentation": "strands less CPU and memory on partly used nodes",
    "nodes in use": "keeps fewer nodes in use",
    "cost": "costs less at the clusters' prices",
    "crowding": "keeps away from nodes that are busy at the same hours",
    "unsuitability": "avoids clusters where such pods did not start before",
}
# Less than this does not show in the table of costs.
_NOTHING = 0.0005
# A term for the loser is worth naming if it is this much of the winner's best.
_NOTABLE = 0.25


class Priced(Model):
    split: Split
    terms: dict[str, float]
    total: float


def verdict(chosen: Priced, other: Priced | None, *, outranked: bool, spreads: bool) -> str:
    """`outranked`: a new workload would get the other split. `spreads`: the default spread applies."""
    rules = "the policy's rules" + " and the default spread" * spreads
    if other is None:
        return f"No other split places as many replicas within {rules}."
    ours, theirs, lead = show_split(chosen.split), show_split(other.split), other.total - chosen.total
    if lead <= -_NOTHING or (outranked and lead >= _NOTHING):
        cause = _merits(other, chosen) if lead < 0 else f"it keeps better to {rules}"
        return (
            f"Placed alone and anew it would get {theirs}, because {cause}. Workloads that arrive together "
            "are planned together, and running replicas move only under spec.rebalance."
        )
    if lead < _NOTHING:
        return f"{ours} and {theirs} are equally good."
    return f"{ours} beats {theirs} because {_merits(chosen, other)}."


def _merits(winner: Priced, loser: Priced) -> str:
    leads = {name: loser.terms[name] - cost for name, cost in winner.terms.items()}
    best, worst = max(leads, key=leads.__getitem__), min(leads, key=leads.__getitem__)
    price = f", although the other {_merit(worst)}" if -leads[worst] > _NOTABLE * leads[best] else ""
    return f"it {_merit(best)}{price}"


def _merit(term: str) -> str:
    return MERITS.get(term, f"has less {term}")
