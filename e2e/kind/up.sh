#!/usr/bin/env bash
# Creates a host and three unequal members with kind, and installs released Karmada, monitoring and smartprop.
# Needs Linux, where containers' addresses can be reached, with Docker and at least four cores.
set -euo pipefail

KARMADA_VERSION=${KARMADA_VERSION:-v1.18.2}
MEMBERS=(member1 member2 member3)
here=$(cd "$(dirname "$0")" && pwd)
root=$here/../..
mkdir -p "${1:?usage: up.sh FOLDER}"
fleet=$(cd "$1" && pwd)

on() { kubectl --kubeconfig "$fleet/$1.config" "${@:2}"; }

address_of() {
  docker inspect --format '{{.NetworkSettings.Networks.kind.IPAddress}}' "smartprop-$1-control-plane"
}

# Arguments: each worker's allocatable cores. Every kind node sees the whole machine, so the rest is reserved.
member_config() {
  cat "$here/member-cluster.yaml"
  for cores in "$@"; do
    cat <<EOF
  - role: worker
    labels: {testbed.smartprop.io/real: "true"}
    kubeadmConfigPatches:
      - |
        kind: JoinConfiguration
        nodeRegistration:
          kubeletExtraArgs: {system-reserved: "cpu=$(($(nproc) - cores))"}
EOF
  done
}

# Its kubeconfig names the container's address, which pods in the other clusters can reach too.
create_cluster() {
  kind create cluster --name "smartprop-$1" --kubeconfig "$fleet/$1.config" --wait 5m "${@:2}"
  on "$1" config set-cluster "kind-smartprop-$1" --server "https://$(address_of "$1"):6443"
  on "$1" create namespace smartprop-disposable
}

create_member() {
  member_config "${@:2}" > "$fleet/$1.yaml"
  create_cluster "$1" --config "$fleet/$1.yaml"
  # Their pods would take room on the nodes that tests add.
  for daemon in kindnet kube-proxy; do
    on "$1" --namespace kube-system patch daemonset "$daemon" --type merge \
      --patch '{"spec": {"template": {"spec": {"nodeSelector": {"testbed.smartprop.io/real": "true"}}}}}'
    on "$1" --namespace kube-system rollout status daemonset "$daemon" --timeout 5m
  done
}

download_karmadactl() (
  cd "$fleet"
  archive=karmadactl-linux-$(docker version --format '{{.Server.Arch}}').tgz
  url=https://github.com/karmada-io/karmada/releases/download/$KARMADA_VERSION/$archive
  curl --fail --silent --show-error --location --remote-name-all "$url" "$url.sha256"
  echo "$(cut -d ' ' -f 1 "$archive.sha256")  $archive" | sha256sum --check
  tar --extract --file "$archive" karmadactl
)

install_karmada() {
  download_karmadactl
  "$fleet/karmadactl" init --kubeconfig "$fleet/host.config" --wait-component-ready-timeout 600 \
    --karmada-data "$fleet/karmada" --karmada-pki "$fleet/pki" \
    --karmada-controller-manager-extra-args=--cluster-status-update-frequency=1s
  cp "$fleet/karmada/karmada-apiserver.config" "$fleet/karmada.config"
  for member in "${MEMBERS[@]}"; do
    "$fleet/karmadactl" join "$member" --kubeconfig "$fleet/karmada.config" \
      --cluster-kubeconfig "$fleet/$member.config"
  done
  on karmada wait clusters --all --for condition=Ready --timeout 5m
  on karmada create namespace smartprop-disposable
}

install_monitoring() {
  for member in "${MEMBERS[@]}"; do
    echo "- {targets: ['$(address_of "$member"):30080'], labels: {cluster: $member}}"
  done > "$fleet/members.yaml"
  on host apply --kustomize "$here/monitoring"
  on host --namespace monitoring create configmap members --from-file "$fleet/members.yaml"
  on host --namespace monitoring rollout status deployment prometheus --timeout 5m
  echo "http://$(address_of host):30090" > "$fleet/prometheus.url"
  for member in "${MEMBERS[@]}"; do
    on "$member" apply --kustomize "$here/member"
    on "$member" --namespace kube-system rollout status deployment kube-state-metrics --timeout 5m
  done
}

install_smartprop() {
  docker build --tag smartprop:e2e "$root"
  kind load docker-image --name smartprop-host smartprop:e2e
  on karmada apply --filename "$root/crds"
  on karmada apply --kustomize "$root/manifests/karmada"
  "$root/manifests/kubeconfig.sh" "$fleet/karmada.config" > "$fleet/smartprop.config"
  on host apply --kustomize "$here/host"
  on host --namespace smartprop create secret generic karmada-kubeconfig \
    --from-file "kubeconfig=$fleet/smartprop.config"
  on host --namespace smartprop rollout status deployment smartprop --timeout 5m
}

if (($(nproc) < 4)); then
  echo "The members need a machine with four cores, and this one has $(nproc)." >&2
  exit 1
fi
"$here/down.sh" "$fleet"
create_cluster host
create_member member1 1 1
create_member member2 3
create_member member3 2
install_karmada
install_monitoring
install_smartprop
