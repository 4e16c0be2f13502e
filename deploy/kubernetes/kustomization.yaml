apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
  - disruption.yaml
images:
  # Build deploy/Dockerfile, push it, and name it here.
  - name: reprise
    newName: registry.example/reprise
    newTag: dev
configMapGenerator:
  # Any setting of config.example.env that is no secret. A change rolls the pods.
  - name: reprise
    literals:
      - REPRISE_UPSTREAM_URL=https://api.openai.com/v1
      - REPRISE_LOG_FORMAT=json
