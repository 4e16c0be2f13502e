apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: reprise
  labels:
    app.kubernetes.io/name: reprise
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: reprise
