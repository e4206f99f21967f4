#!/bin/sh
# Prints the operator's kubeconfig: an administrator's server and CA, with the token from manifests/karmada.
set -eu
admin=${1:?usage: kubeconfig.sh KARMADA_KUBECONFIG}

karmada() { kubectl --kubeconfig "$admin" --namespace kube-system "$@"; }

karmada wait secret/smartprop-token --for 'jsonpath={.data.token}' >&2
token=$(karmada get secret/smartprop-token --output 'go-template={{base64decode .data.token}}')
cluster=$(karmada config view --minify --flatten --output 'jsonpath={.clusters[0].cluster}')

cat <<EOF
apiVersion: v1
kind: Config
clusters: [{name: karmada, cluster: $cluster}]
users: [{name: smartprop, user: {token: $token}}]
contexts: [{name: karmada, context: {cluster: karmada, user: smartprop}}]
current-context: karmada
EOF
