apiVersion: apps/v1
kind: Deployment
metadata:
  name: reprise
  labels:
    app.kubernetes.io/name: reprise
spec:
  replicas: 3
  selector:
    matchLabels:
      app.kubernetes.io/name: reprise
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/name: reprise
    spec:
      # Service links are variables named after each Service. Those of one
      # called "reprise" would be unknown settings, which stop start-up.
      enableServiceLinks: false
      automountServiceAccountToken: false
      # Longer than the preStop pause and REPRISE_SHUTDOWN_TIMEOUT together.
      terminationGracePeriodSeconds: 330
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: reprise
      containers:
        - name: reprise
          image: reprise
          ports:
            - name: http
              containerPort: 8080
            - name: admin
              containerPort: 8081
          envFrom:
            - configMapRef:
                name: reprise
            - secretRef:
                name: reprise
          env:
            # Named one by one so that no pod starts without them: replicas
            # with stores of their own would split sessions and miss purges.
            - name: REPRISE_REDIS_URL
              valueFrom:
                secretKeyRef: {name: reprise, key: REPRISE_REDIS_URL}
            - name: REPRISE_QDRANT_URL
              valueFrom:
                secretKeyRef: {name: reprise, key: REPRISE_QDRANT_URL}
            - name: REPRISE_SESSION_DB
              valueFrom:
                secretKeyRef: {name: reprise, key: REPRISE_SESSION_DB}
            # Go collects harder near this, rather than run into the limit.
            - name: GOMEMLIMIT
              value: 1400MiB
          resources:
            requests:
              cpu: "1"
              memory: 1Gi
            limits:
              memory: 2Gi
          # Not ready until the models have loaded or failed. A store that is
          # down leaves the pod ready, since requests still get their answers.
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # Keeps accepting until the Service has stopped sending requests.
            preStop:
              sleep:
                seconds: 10
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: models, mountPath: /models}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: models
          emptyDir:
            sizeLimit: 2Gi
        - name: tmp
          emptyDir:
            sizeLimit: 1Gi
