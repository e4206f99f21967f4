"""A thin Kubernetes client that speaks dicts."""

import json
from urllib.parse import urlencode

import urllib3

JSON = "application/json"


class ApiError(Exception):
    """The server's refusal. `status` is 0 when it could not be reached."""

    def __init__(self, status, message):
        super().__init__(f"{status}: {message}" if status else message)
        self.status = status
        self.message = message


class Api:
    """Objects are named by apiVersion, kind, namespace and name. Cluster-scoped ones have namespace None."""

    def __init__(self, url, ca_file, token=None, **client_certificate):
        self.url = url
        self._login = {"Authorization": f"Bearer {token}"} if token else {}
        self._pool = urllib3.PoolManager(
            maxsize=32, ca_certs=str(ca_file), retries=False, **client_certificate
        )
        self._resources = {}

    def apply(self, obj, namespace=None, *, manager="testbed"):
        """Server-side apply. `namespace` replaces the object's own."""
        obj, path = self._addressed(obj, namespace)
        query = {"fieldManager": manager, "force": "true", "fieldValidation": "Strict"}
        path = f"{path}/{obj['metadata']['name']}"
        return self.request("PATCH", path, obj, query, content_type="application/apply-patch+yaml")

    def apply_all(self, objects, namespace=None):
        return [self.apply(obj, namespace) for obj in objects if obj]

    def create(self, obj, namespace=None):
        obj, path = self._addressed(obj, namespace)
        return self.request("POST", path, obj)

    def get(self, api_version, kind, namespace, name):
        return self.request("GET", self.path(api_version, kind, namespace, name))

    def find(self, api_version, kind, namespace, name):
        """Like `get`, but None when the object does not exist."""
        return self._unless_missing("GET", self.path(api_version, kind, namespace, name))

    def list(self, api_version, kind, namespace=None, *, labels=None):
        query = {"labelSelector": labels} if labels else None
        items = self.request("GET", self.path(api_version, kind, namespace), query=query)["items"]
        return [{"apiVersion": api_version, "kind": kind, **item} for item in items]

    def list_metadata(self, api_version, kind):
        """Of every namespace, from the server's cache, which is far cheaper than `list`."""
        accept = {"Accept": f"{JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,{JSON}"}
        response = self._send("GET", self.path(api_version, kind), {"resourceVersion": 0}, accept, timeout=60)
        items = json.loads(response.data)["items"] or []
        return [{"apiVersion": api_version, "kind": kind, "metadata": item["metadata"]} for item in items]

    def patch(self, api_version, kind, namespace, name, patch, *, subresource=None):
        """A JSON merge patch: None removes a key, and a list is replaced whole."""
        path = self.path(api_version, kind, namespace, name, subresource)
        return self.request("PATCH", path, patch, content_type="application/merge-patch+json")

    def delete(self, api_version, kind, namespace, name, **options):
        """A missing object is no error. `options` are fields of DeleteOptions."""
        path = self.path(api_version, kind, namespace, name)
        self._unless_missing("DELETE", path, {"propagationPolicy": "Background", **options})
        if kind == "CustomResourceDefinition":
            self._resources = {}

    def path(self, api_version, kind, namespace=None, name=None, subresource=None):
        resource = self.resource(api_version, kind)
        scope = f"namespaces/{namespace}" if namespace and resource["namespaced"] else None
        return "/".join(filter(None, [_root(api_version), scope, resource["name"], name, subresource]))

    def resource(self, api_version, kind):
        if (api_version, kind) not in self._resources:
            self._resources.update({(api_version, r["kind"]): r for r in self.resources(api_version)})
        if (api_version, kind) not in self._resources:
            raise ApiError(404, f"{self.url} serves no {kind} in {api_version}")
        return self._resources[api_version, kind]

    def resources(self, api_version):
        return [r for r in self.request("GET", _root(api_version))["resources"] if "/" not in r["name"]]

    def api_versions(self):
        """The preferred version of each group."""
        groups = self.request("GET", "/apis")["groups"]
        return ["v1", *(group["preferredVersion"]["groupVersion"] for group in groups)]

    def request(self, method, path, body=None, query=None, *, content_type=JSON):
        data = None if body is None else json.dumps(body)
        response = self._send(method, path, query, {"Content-Type": content_type}, body=data, timeout=60)
        is_json = response.headers.get("Content-Type", "").startswith(JSON)
        return json.loads(response.data) if is_json else response.data.decode()

    def watch(self, api_version, kind, version):
        """Yields events after a resourceVersion until the server ends the stream."""
        query = {"watch": "true", "resourceVersion": version}
        path = self.path(api_version, kind)
        response = self._send("GET", path, query, {}, preload_content=False, timeout=None)
        try:
            yield from map(json.loads, response)
        except (urllib3.exceptions.HTTPError, ValueError) as error:
            raise ApiError(0, f"the watch on {self.url}{path} broke: {error}") from None
        finally:
            response.close()

    def close(self):
        self._pool.clear()

    def _send(self, method, path, query, headers, **options):
        url = self.url + path + (f"?{urlencode(query)}" if query else "")
        try:
            response = self._pool.request(method, url, headers=self._login | headers, **options)
            if response.status >= 400:
                raise ApiError(response.status, _message(response.data))
        except urllib3.exceptions.HTTPError as error:
            raise ApiError(0, f"{method} {url}: {error}") from None
        return response

    def _unless_missing(self, method, path, body=None):
        try:
            return self.request(method, path, body)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def _addressed(self, obj, namespace):
        if self.resource(obj["apiVersion"], obj["kind"])["namespaced"]:
            namespace = namespace or obj["metadata"].get("namespace", "default")
            obj = {**obj, "metadata": {**obj["metadata"], "namespace": namespace}}
        return obj, self.path(obj["apiVersion"], obj["kind"], namespace)


def address(obj):
    """The first four arguments of `get`, `patch` and `delete`."""
    return obj["apiVersion"], obj["kind"], obj["metadata"].get("namespace"), obj["metadata"]["name"]


def _root(api_version):
    return "/api/v1" if api_version == "v1" else f"/apis/{api_version}"


def _message(body):
    try:
        return json.loads(body)["message"]
    except ValueError, KeyError:
        return body.decode(errors="replace")
