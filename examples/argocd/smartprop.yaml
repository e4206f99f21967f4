# The operator. Set repoURL to your copy of this repository.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: smartprop-karmada, namespace: argocd}
spec:
  project: default
  sources:
    - {repoURL: "https://git.example.com/fleet.git", targetRevision: HEAD, path: crds}
    - {repoURL: "https://git.example.com/fleet.git", targetRevision: HEAD, path: manifests/karmada}
  destination: {name: karmada}
  syncPolicy:
    # No prune: deleting the CRD would delete every policy.
    automated: {selfHeal: true}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: smartprop-host, namespace: argocd}
spec:
  project: default
  source: {repoURL: "https://git.example.com/fleet.git", targetRevision: HEAD, path: manifests/host}
  destination: {name: in-cluster, namespace: smartprop}
  syncPolicy:
    automated: {selfHeal: true, prune: true}
