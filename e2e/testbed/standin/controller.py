"""The stand-in's loop. Each pass looks at everything: claim, schedule, dispatch, report."""

import contextlib
import logging

from ..client import ApiError, address
from ..mirror import Loop
from ..objects import BINDING, CLUSTER, CLUSTER_BINDING, POLICY_API, is_true, manifest
from ..server import Server
from . import claims, clusters, status, webhook
from .copies import content, member_copy
from .crds import crds
from .dispatch import Dispatcher, Work
from .interpreter import Interpreter
from .scheduling import schedule
from .store import Store

log = logging.getLogger(__name__)


class StandIn:
    def __init__(self, kube, members):
        self._kube = kube
        self._members = {member.name: member for member in members}
        self._loop = Loop("stand-in", self._pass)
        self._store = Store(kube.api, self._loop.wake)
        self._dispatchers = {m.name: Dispatcher(Store(m.api, self._loop.wake), m.name) for m in members}
        self._webhook = Server(webhook.respond, "application/json", kube.host.credentials)
        self._discovered = {}
        # Each template as it was when a policy last held it. Without one, changes go nowhere.
        self._templates = {}
        self._retry = False

    def install(self):
        self._kube.install_crds(crds())
        self._kube.api.apply(manifest("v1", "Namespace", "karmada-system"))
        self._kube.api.apply(
            webhook.configuration(self._webhook.address, self._kube.host.credentials.ca_base64)
        )

    def configure(self, _options):
        for member in self._members.values():
            self._discovered[member.name] = [], clusters.discover(member.api)
            member.crd_mirror.listeners.append(self._loop.wake)
            member.node_mirror.listeners.append(self._loop.wake)
            member.pod_mirror.listeners.append(self._loop.wake)
        self._loop.start()

    def stop(self):
        for part in (self._loop, self._store, self._webhook, *(d.store for d in self._dispatchers.values())):
            part.stop()

    def join(self, member):
        spec = {"id": member.name, "syncMode": "Push", "apiEndpoint": member.url}
        self._kube.api.create(manifest(*CLUSTER, member.name, spec=spec))

    def _pass(self):
        self._retry = False
        self._interpreter = Interpreter(self._store)
        self._report_clusters()
        self._claim()
        fleet = {cluster["metadata"]["name"]: cluster for cluster in self._store.all(*CLUSTER)}
        for binding in self._bindings():
            with self._attempt():
                schedule(self._store, binding, fleet)
        self._dispatch(fleet)
        for binding in self._bindings():
            with self._attempt():
                self._report(binding)
        return self._retry

    @contextlib.contextmanager
    def _attempt(self):
        """One object's failure must not hold up the others."""
        try:
            yield
        except ApiError as error:
            log.log(logging.DEBUG if error.status in (0, 404, 409) else logging.INFO, "will retry: %s", error)
            self._retry = True

    def _bindings(self):
        return [*self._store.all(*BINDING), *self._store.all(*CLUSTER_BINDING)]

    def _discover(self, member):
        """Again whenever its CRDs have changed."""
        crds, (known, discovered) = member.crd_mirror.all(), self._discovered[member.name]
        if crds != known and member.crd_mirror.connected:
            discovered = clusters.discover(member.api)
            served = {each["name"] for group in discovered["apiEnablements"] for each in group["resources"]}
            complete = all(crd["spec"]["names"]["plural"] in served for crd in crds)
            self._discovered[member.name], self._retry = (
                (crds if complete else None, discovered),
                not complete,
            )
        return discovered

    def _report_clusters(self):
        for cluster in self._store.all(*CLUSTER):
            if member := self._members.get(cluster["metadata"]["name"]):
                with self._attempt():
                    clusters.report(self._store, cluster, member, self._discover(member))

    def _claim(self):
        policies = [policy for kind in claims.POLICY_KINDS for policy in self._store.all(POLICY_API, kind)]
        templates = self._selectable(policies)
        self._forget_deleted(templates)
        for template in templates:
            with self._attempt():
                self._bind(template, claims.holder(template, policies))
        for policy in policies:
            if "deletionTimestamp" in policy["metadata"] and not any(
                claims.holds(policy, t) for t in templates
            ):
                with self._attempt():
                    self._let_go(policy)

    def _selectable(self, policies):
        """The objects of every kind that a policy or a binding names."""
        references = [selector for policy in policies for selector in policy["spec"]["resourceSelectors"]]
        references += [binding["spec"]["resource"] for binding in self._bindings()]
        found = []
        for kind in sorted({(reference["apiVersion"], reference["kind"]) for reference in references}):
            with self._attempt():
                found += self._store.all(*kind)
        return [obj for obj in found if _propagates(obj["metadata"].get("namespace", ""))]

    def _forget_deleted(self, templates):
        in_use = {template["metadata"]["uid"] for template in templates}
        in_use |= {binding["spec"]["resource"]["uid"] for binding in self._bindings()}
        self._templates = {uid: template for uid, template in self._templates.items() if uid in in_use}

    def _let_go(self, policy):
        left = [
            name
            for name in policy["metadata"].get("finalizers", [])
            if name != webhook.finalizer(policy["kind"])
        ]
        self._store.update(policy, metadata=policy["metadata"] | {"finalizers": left})

    def _bind(self, template, policy):
        template = self._store.update(template, metadata=claims.claimed(template["metadata"], policy))
        uid = template["metadata"]["uid"]
        namespace = template["metadata"].get("namespace")
        binding = self._store.get(*claims.binding_kind(template), namespace, claims.binding_name(template))
        if binding and binding["spec"]["resource"]["uid"] != uid:
            return  # A namesake's, which the garbage collector is about to take.
        if policy and (uid not in self._templates or content(self._templates[uid]) != content(template)):
            self._templates[uid] = template
        if binding:
            spec = binding["spec"]
            if policy:
                result = {"clusters": spec["clusters"]} if "clusters" in spec else {}
                spec = claims.binding_spec(self._templates[uid], policy, self._interpreter) | result
            self._store.update(binding, metadata=claims.claimed(binding["metadata"], policy), spec=spec)
        elif policy:
            self._store.create(claims.new_binding(self._templates[uid], policy, self._interpreter))

    def _dispatch(self, fleet):
        for name, dispatcher in self._dispatchers.items():
            if name in fleet and not is_true(fleet[name], "Ready"):
                continue
            works = self._works(fleet[name]) if name in fleet else {}
            for key, work in works.items():
                with self._attempt():
                    if work:
                        dispatcher.send(key, work)
            with self._attempt():
                dispatcher.remove_all_but(works.keys())

    def _works(self, cluster):
        """By address. None leaves the member's copy as it is."""
        works = {}
        for namespace in self._store.all("v1", "Namespace"):
            if _is_copied(namespace):
                alive = "deletionTimestamp" not in namespace["metadata"]
                works[address(namespace)] = Work(content(namespace)) if alive else None
        kinds = "ClusterOverridePolicy", "OverridePolicy"
        overrides = [policy for kind in kinds for policy in self._store.all(POLICY_API, kind)]
        for spec in (binding["spec"] for binding in self._bindings()):
            if any(target["name"] == cluster["metadata"]["name"] for target in spec.get("clusters", [])):
                works[_target(spec)] = self._work(spec, cluster, overrides)
        return works

    def _work(self, spec, cluster, overrides):
        suspension = spec.get("suspension", {})
        held = suspension.get("dispatchingOnClusters", {}).get("clusterNames", [])
        suspended = suspension.get("dispatching") or cluster["metadata"]["name"] in held
        try:
            copy = member_copy(
                self._templates[spec["resource"]["uid"]], spec, cluster, overrides, self._interpreter
            )
        except LookupError as error:
            log.info("cannot build the copy of %s: %r", spec["resource"]["name"], error)
            return None
        overwrites = spec.get("conflictResolution") == "Overwrite"
        preserved = spec.get("preserveResourcesOnDeletion", False)
        return Work(copy, suspended, preserved, overwrites, spec["resource"]["uid"])

    def _report(self, binding):
        key = _target(binding["spec"])
        items = [self._item(binding, target["name"], key) for target in binding["spec"].get("clusters", [])]
        status.report_on_binding(self._store, binding, items)
        if template := self._store.get(*key):
            status.report_on_template(self._store, template, items)

    def _item(self, binding, name, key):
        dispatcher = self._dispatchers.get(name)
        if dispatcher is None or not self._members[name].pod_mirror.connected:
            known = binding.get("status", {}).get("aggregatedStatus", [])
            return next(
                (item for item in known if item["clusterName"] == name), status.item(name, None, None)
            )
        live = dispatcher.store.get(*key) if dispatcher.was_sent(key) else None
        return status.item(name, live, dispatcher.errors.get(key))


def _target(binding_spec):
    return tuple(binding_spec["resource"].get(field) for field in ("apiVersion", "kind", "namespace", "name"))


def _propagates(namespace):
    reserved = namespace in ("karmada-system", "karmada-cluster")
    return not reserved and not namespace.startswith(("kube-", "karmada-es-"))


def _is_copied(namespace):
    name, labels = namespace["metadata"]["name"], namespace["metadata"].get("labels", {})
    skipped = labels.get("namespace.karmada.io/skip-auto-propagation") == "true"
    return _propagates(name) and name != "default" and not skipped
