"""One namespace's quotas across the fleet, and how many replicas of a workload they leave capacity for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from smartprop.cluster.arrays import ENDLESS, Floats, Ints, min_by
from smartprop.cluster.members import Member
from smartprop.cluster.occupancy.ledger import Ledger
from smartprop.workloads.pod.quotas import Bill, Quota
from smartprop.workloads.registry import BY_KIND
from smartprop.workloads.workload import Ref, Workload


class Account:
    """One row for each limit of each quota in each cluster."""

    def __init__(self, namespace: str, members: Sequence[Member]) -> None:
        self.quotas: list[list[Quota]] = [member.quotas.get(namespace, []) for member in members]
        self.rows = [(quota, key) for quotas in self.quotas for quota in quotas for key in quota.hard]
        sizes = np.array([sum(len(quota.hard) for quota in quotas) for quotas in self.quotas], np.int64)
        self.cluster = np.repeat(np.arange(len(members)), sizes)
        self.ends: list[int] = sizes.cumsum().tolist()
        self.left = np.array([quota.hard[key] - quota.used.get(key, 0) for quota, key in self.rows])

    def prices(self, cluster: int, bill: Bill) -> list[float]:
        """What one pod adds to each of a cluster's rows."""
        covered = ((quota, quota.covers(bill)) for quota in self.quotas[cluster])
        return [bill.amounts.get(key, 0) * covers for quota, covers in covered for key in quota.hard]

    def refund(self, cluster: int, bill: Bill, pods: int) -> Floats:
        prices, amounts = self.prices(cluster, bill), np.zeros(len(self.rows))
        amounts[self.ends[cluster] - len(prices) : self.ends[cluster]] = prices
        return amounts * -pods


@dataclass(frozen=True, eq=False)
class Charge:
    owner: Ref
    account: Account
    each: Floats  # [rows]: for every replica
    once: Floats  # [rows]: for the workload's own objects, in clusters that do not have them yet
    prepaid: Ints  # [clusters]: replicas that wait for a node, which the quotas have counted already

    @classmethod
    def of(cls, owner: Ref, account: Account, bills: list[Bill], prepaid: Ints, present: Ints) -> Charge:
        each = np.array([price for index, bill in enumerate(bills) for price in account.prices(index, bill)])
        counted = BY_KIND.get(owner.kind, Workload).quota_counts
        objects = np.array([key in counted for _, key in account.rows], np.float64)
        return cls(owner, account, each, objects * (present[account.cluster] == 0), prepaid)

    def capacity(self, ledger: Ledger) -> Ints:
        """[clusters]"""
        unspent = np.maximum(self.prepaid - np.maximum(self._added(ledger), 0), 0)
        return min_by(self.account.cluster, self._capacity_by_row(ledger), len(self.prepaid)) + unspent

    def tightest(self, ledger: Ledger, cluster: int) -> tuple[Quota, str]:
        capacity = np.where(self.account.cluster == cluster, self._capacity_by_row(ledger), ENDLESS + 1)
        return self.account.rows[int(capacity.argmin())]

    def paid(self, ledger: Ledger, replicas: Ints) -> Ledger:
        before = self._added(ledger)
        amounts = self._total(before + replicas) - self._total(before)
        return ledger.with_spending({self.owner.namespace: amounts}, {self.owner: before + replicas})

    def _added(self, ledger: Ledger) -> Ints:
        return ledger.added.get(self.owner, self.prepaid * 0)

    def _total(self, added: Ints) -> Floats:
        cluster, unpaid = self.account.cluster, added - added.clip(0, self.prepaid)
        return np.asarray(self.each * unpaid[cluster] + self.once * (added > 0)[cluster])

    def _capacity_by_row(self, ledger: Ledger) -> Ints:
        left = self.account.left - ledger.spent.get(self.owner.namespace, 0)
        capacity = np.floor_divide(
            left, self.each, out=np.full(len(left), float(ENDLESS)), where=self.each > 0
        )
        owed = self.once * (self._added(ledger) <= 0)[self.account.cluster]
        return np.where((owed > 0) & (left < owed), 0, capacity.clip(0, ENDLESS)).astype(np.int64)
