"""The refusals are those of real Karmada and its members."""

import pytest

from smartprop.sources.member.rights import OPERATOR, READER, whose_right

RELAY = "system:serviceaccount:karmada-cluster:karmada-impersonator"


def not_relayed(user):
    return f'users "{user}" is forbidden: User "{RELAY}" cannot impersonate resource "users" in API group ""'


def no_proxy(user):
    return f'clusters.cluster.karmada.io "a" is forbidden: User "{user}" cannot get resource "clusters/proxy"'


def no_nodes(user):
    return f'nodes is forbidden: User "{user}" cannot list resource "nodes" in API group ""'


def no_reader(user):
    return f'users "{READER}" is forbidden: User "{user}" cannot impersonate resource "users"'


@pytest.mark.parametrize(
    ("refusal", "ours", "cause", "manifests"),
    [
        (not_relayed, READER, "Karmada may not act as {} in the member", "karmada"),
        (no_proxy, READER, "{} may not get clusters/proxy on Karmada", "karmada"),
        (no_reader, OPERATOR, "{} may not impersonate smartprop:reader on Karmada", "karmada"),
        (no_nodes, READER, "{} lacks that right in the member", "member"),
    ],
)
def test_the_manifests_are_the_fix_only_for_their_own_users(refusal, ours, cause, manifests):
    own = whose_right(refusal(ours), proxied=True, naming=False)
    assert own.startswith(f", since {cause.format(ours)}; apply manifests/{manifests} ")
    named = whose_right(refusal("alice"), proxied=True, naming=True)
    assert named.startswith(f", since {cause.format('alice')}; ") and "apply" not in named
    assert "alice" not in whose_right(refusal("alice"), proxied=True, naming=False)


def test_a_member_that_is_read_directly_has_its_own_manifests():
    refusal = no_nodes("system:serviceaccount:kube-system:smartprop-reader")
    assert "manifests/member-direct" in whose_right(refusal, proxied=False, naming=True)
