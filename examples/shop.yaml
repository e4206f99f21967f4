apiVersion: smartprop.io/v1alpha1
kind: SmartPropagationPolicy
metadata: {name: shop}
spec:
  resourceSelectors:
    - {apiVersion: apps/v1, kind: Deployment, name: frontend}
    - {apiVersion: v1, kind: Service, name: frontend}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: frontend}
spec:
  replicas: 6
  selector:
    matchLabels: {app: frontend}
  template:
    metadata:
      labels: {app: frontend}
    spec:
      containers:
        - name: web
          image: nginx
          resources:
            requests: {cpu: "3", memory: 2Gi}
---
apiVersion: v1
kind: Service
metadata: {name: frontend}
spec:
  selector: {app: frontend}
  ports: [{port: 80}]
