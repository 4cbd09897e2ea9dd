apiVersion: apps/v1
kind: Deployment
metadata:
  name: streamclf-console
  labels: &labels
    app.kubernetes.io/name: streamclf
    app.kubernetes.io/component: console
spec:
  # One, since it is what keeps two annotators from being handed the same document.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      # Or the Service streamclf-console would set STREAMCLF_CONSOLE_PORT to tcp://...
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: console
          image: streamclf:0.1.0
          args: [console]
          envFrom:
            - configMapRef: {name: streamclf}
            - secretRef: {name: streamclf-kafka, optional: true}
          env:
            - {name: STREAMCLF_CONSOLE_HOST, value: 0.0.0.0}
            - {name: STREAMCLF_CONSOLE_PORT, value: "8080"}
            # kubectl create secret generic streamclf-console --from-literal=token="$(openssl rand -hex 24)"
            - name: STREAMCLF_CONSOLE_TOKEN
              valueFrom:
                secretKeyRef: {name: streamclf-console, key: token}
            # Add this key to the Secret for a token that gives only Review and Try.
            - name: STREAMCLF_ANNOTATOR_TOKEN
              valueFrom:
                secretKeyRef: {name: streamclf-console, key: annotator-token, optional: true}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /livez, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 384Mi}
            limits: {memory: 3Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 256Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: streamclf-console
  labels:
    app.kubernetes.io/name: streamclf
spec:
  selector:
    app.kubernetes.io/name: streamclf
    app.kubernetes.io/component: console
  ports:
    - {name: http, port: 8080, targetPort: http}
