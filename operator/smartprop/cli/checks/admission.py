"""Whether the admission rules of manifests/karmada are installed."""

from smartprop.cli.checks.check import Check, failed, passed
from smartprop.cli.output.printing import some
from smartprop.kube.api_server import ApiError
from smartprop.kube.control_plane import ControlPlane
from smartprop.kube.resources import Kind

_TITLE, _API = "Admission rules", "admissionregistration.k8s.io/v1"
_FIX = "kubectl apply -k manifests/karmada on Karmada's API server"
_RULES = tuple(
    f"smartprop-{name}" for name in ("claims", "cluster-claims", "job-runs-once", "own-job", "replica-limit")
)
WANTED = {
    Kind(_API, "ValidatingAdmissionPolicy", "validatingadmissionpolicies"): _RULES,
    Kind(_API, "ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings"): (
        *_RULES,
        "smartprop-claims-fleet-wide",
    ),
}


async def check_admission(api: ControlPlane) -> Check:
    try:
        missing = {
            name for kind, names in WANTED.items() for name in names if not await api.get(kind, "", name)
        }
    except ApiError as error:
        if error.status != 403:
            raise
        return failed(_TITLE, "this identity may not read them", _FIX, fatal=False)
    if missing:
        detail = f"without {some(sorted(missing))}, a workload can be lost to another policy or run twice"
        return failed(_TITLE, detail, _FIX, fatal=False)
    return passed(_TITLE, "installed")
