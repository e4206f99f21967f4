#!/usr/bin/env bash
# Deletes the clusters that up.sh creates.
set -euo pipefail
fleet=${1:?usage: down.sh FOLDER}

for name in host member1 member2 member3; do
  kind delete cluster --name "smartprop-$name" --kubeconfig "$fleet/$name.config"
done
