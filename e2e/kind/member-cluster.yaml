# A member, to which up.sh appends the workers.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
# Tests add nodes that send no heartbeat, so nothing may taint them or evict their pods.
kubeadmConfigPatches:
  - |
    kind: ClusterConfiguration
    apiServer:
      extraArgs: {disable-admission-plugins: TaintNodesByCondition}
    controllerManager:
      extraArgs:
        controllers: "*,bootstrapsigner,tokencleaner,-node-lifecycle-controller,-taint-eviction-controller"
nodes:
  - role: control-plane
    labels: {testbed.smartprop.io/real: "true"}
