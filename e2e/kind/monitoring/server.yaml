apiVersion: v1
kind: Namespace
metadata: {name: monitoring}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: prometheus}
spec:
  selector:
    matchLabels: {app: prometheus}
  template:
    metadata:
      labels: {app: prometheus}
    spec:
      containers:
        - name: prometheus
          image: quay.io/prometheus/prometheus:v3.5.0
          # The bed drops a test's samples through the admin API.
          args: [--config.file=/config/prometheus.yml, --storage.tsdb.path=/prometheus, --web.enable-admin-api]
          readinessProbe:
            httpGet: {path: /-/ready, port: 9090}
          volumeMounts: [{name: config, mountPath: /config}]
      volumes:
        - name: config
          projected:
            # up.sh makes `members`, once it knows their addresses.
            sources: [{configMap: {name: prometheus}}, {configMap: {name: members}}]
---
apiVersion: v1
kind: Service
metadata: {name: prometheus}
spec:
  type: NodePort
  selector: {app: prometheus}
  ports: [{port: 9090, nodePort: 30090}]
