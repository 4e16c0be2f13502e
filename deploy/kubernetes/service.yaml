apiVersion: v1
kind: Service
metadata:
  name: reprise
  labels:
    app.kubernetes.io/name: reprise
spec:
  selector:
    app.kubernetes.io/name: reprise
  ports:
    - {name: http, port: 8080, targetPort: http}
---
# Headless, so that Prometheus finds and scrapes each pod.
apiVersion: v1
kind: Service
metadata:
  name: reprise-admin
  labels:
    app.kubernetes.io/name: reprise
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: reprise
  ports:
    - {name: admin, port: 8081, targetPort: admin}
