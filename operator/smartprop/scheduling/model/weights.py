"""Many weights give the same split. They differ in what Karmada makes of the next scale."""

from collections import Counter
from collections.abc import Container, Iterable

from smartprop.api.record import Split
from smartprop.scheduling.model.division import divide

# Webster's method rounds, so a weight may be just under half a replica away from its count.
_PER_REPLICA, _SLACK = 100, 49


def leaning(split: Split, toward: Container[str], spare: str | None = None) -> Split:
    """Weights under which these clusters gain replicas first and lose them last. `spare` has none yet."""
    weights = {
        name: count * _PER_REPLICA + (_SLACK if name in toward else -_SLACK) for name, count in split.items()
    }
    return weights | ({spare: _SLACK} if spare else {})


def reversible(split: Split, earlier: Split, uid: str) -> Split | None:
    """Weights that give `split` at its count and `earlier` at that one's, if there are any."""

    def gives_both(weights: Split) -> bool:
        return all(divide(sum(each.values()), weights, uid) == each for each in (split, earlier))

    if gives_both(split):
        return split
    # With weights in replicas of `split`, one replica of `earlier` is worth this divisor.
    least = max((count - 0.5) / (earlier.get(name, 0) + 0.5) for name, count in split.items())
    most = min((split[name] + 0.5) / (count - 0.5) for name, count in earlier.items())
    divisor, weights = (least + most) / 2, {}
    for name, count in split.items():
        low = max(count - 0.5, (earlier.get(name, 0) - 0.5) * divisor)
        high = min(count + 0.5, (earlier.get(name, 0) + 0.5) * divisor)
        weights[name] = round((low + high) / 2 * _PER_REPLICA)
    return weights if gives_both(weights) else None


def filled(total: int, ceilings: Iterable[Split], uid: str) -> Counter[str]:
    """Up to each of these in turn, until the total is reached. The last is filled in proportion."""
    split = Counter[str]()
    for ceiling in ceilings:
        more = Counter(ceiling) - split
        split += Counter(divide(min(total - split.total(), more.total()), more, uid))
    return split
