# An application: a folder of workloads and their SmartPropagationPolicy, such as examples/shop.yaml.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: shop, namespace: argocd}
spec:
  project: default
  source: {repoURL: "https://git.example.com/fleet.git", targetRevision: HEAD, path: apps/shop}
  destination: {name: karmada, namespace: shop}
  syncPolicy:
    automated: {selfHeal: true, prune: true}
    syncOptions:
      - CreateNamespace=true
      # Or a Degraded policy in an early wave would fail the sync that repairs its workload.
      - ApplyOutOfSyncOnly=true
      # An old policy goes only once its replacement stands by.
      - PruneLast=true
