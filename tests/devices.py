"""The objects of Dynamic Resource Allocation, as a GPU driver publishes them."""

GPU, DRIVER = "nvidia.com/gpu", "gpu.nvidia.com"
WHOLE_GPUS = f"device.driver == '{DRIVER}' && device.attributes['{DRIVER}'].type == 'gpu'"


def _object(kind, name, **fields):
    return {"apiVersion": "resource.k8s.io/v1", "kind": kind, "metadata": {"name": name}, **fields}


def device_class(name="gpu", expression=WHOLE_GPUS):
    spec = {"extendedResourceName": GPU, "selectors": [{"cel": {"expression": expression}}]}
    return _object("DeviceClass", name, spec=spec)


def device(name, kind="gpu", **fields):
    return {"name": name, "attributes": {"type": {"string": kind}}, **fields}


def resource_slice(node, *devices, driver=DRIVER, generation=1):
    """Without a node, all nodes can reach its devices."""
    pool = {"name": node or "shared", "generation": generation, "resourceSliceCount": 1}
    where = {"nodeName": node} if node else {"allNodes": True}
    spec = {"driver": driver, "pool": pool, "devices": list(devices), **where}
    return _object("ResourceSlice", f"{pool['name']}-{generation}", spec=spec)


def claim(node, name, **fields):
    result = {"driver": DRIVER, "pool": node, "device": name, **fields}
    return _object(
        "ResourceClaim", f"{node}-{name}", status={"allocation": {"devices": {"results": [result]}}}
    )
