"""Whose right is missing when a member cannot be read, from the API server's refusal."""

import re

READER = "smartprop:reader"
OPERATOR = "system:serviceaccount:kube-system:smartprop"
_DIRECT_READER = "system:serviceaccount:kube-system:smartprop-reader"
_REFUSAL = re.compile(
    r'(?:"(?P<object>[^"]*)" is forbidden: )?'
    r'User "(?P<user>[^"]*)" cannot (?P<verb>\w+) resource "(?P<resource>[^"]*)"'
)
_TO_KARMADA, _TO_MEMBER = "apply manifests/karmada to Karmada", "apply manifests/member to the member"


def whose_right(refusal: str, *, proxied: bool, naming: bool) -> str:
    """What follows "HTTP 403": the cause, and after a semicolon the fix. Our own users are always named."""
    if not (found := _REFUSAL.search(refusal)):
        return f"; {_TO_MEMBER}"
    user, impersonates = found["user"], found["verb"] == "impersonate"
    # In the member, Karmada's own account acts for the caller.
    relayed = proxied and impersonates and user.endswith(":karmada-impersonator")
    user = (found["object"] or "") if relayed else user
    ours = user in (READER, OPERATOR, _DIRECT_READER)
    who = user if user and (ours or naming) else "the kubeconfig's user"
    if relayed:
        cause = f"Karmada may not act as {who} in the member"
        grant = f"on Karmada bind {who} by name to a ClusterRole with get on clusters/proxy"
    elif proxied and impersonates:
        cause, grant = f"{who} may not impersonate {READER} on Karmada", "grant that"
    elif proxied and found["resource"] == "clusters/proxy":
        cause, grant = f"{who} may not get clusters/proxy on Karmada", "grant that"
    else:
        fix = f"grant {who} in the member what manifests/member grants {READER}"
        own = _TO_MEMBER if proxied else "apply manifests/member-direct to the member"
        return f", since {who} lacks that right in the member; {own if ours else fix}"
    others = f"{grant}, or give the operator's kubeconfig or --member-kubeconfig"
    return f", since {cause}; {_TO_KARMADA if ours else others}"
