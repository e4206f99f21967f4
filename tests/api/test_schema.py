import pickle

from smartprop.workloads.pod.spec import PodSpec


def test_a_model_is_pickled_while_another_thread_caches_a_property():
    pod = PodSpec.model_validate({"containers": [{"resources": {"requests": {"cpu": "1"}}}]})

    class Interruption:
        def __reduce__(self):
            assert pod.size["cpu"] == 1000
            return str, ()

    vars(pod).pop("size", None)
    vars(pod)["interruption"] = Interruption()
    assert pickle.loads(pickle.dumps(pod)).containers == pod.containers
