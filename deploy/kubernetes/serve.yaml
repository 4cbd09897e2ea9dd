apiVersion: apps/v1
kind: Deployment
metadata:
  name: streamclf-serve
  labels: &labels
    app.kubernetes.io/name: streamclf
    app.kubernetes.io/component: serve
spec:
  # Each uses one core and holds no state, so add as many as the callers need.
  replicas: 2
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8081"
    spec:
      # Or the Service streamclf-serve would set STREAMCLF_SERVE_PORT to tcp://...
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: serve
          image: streamclf:0.1.0
          args: [serve]
          envFrom:
            - configMapRef: {name: streamclf}
            - secretRef: {name: streamclf-kafka, optional: true}
          env:
            - {name: STREAMCLF_SERVE_HOST, value: 0.0.0.0}
            - {name: STREAMCLF_SERVE_PORT, value: "8081"}
            # kubectl create secret generic streamclf-serve --from-literal=token="$(openssl rand -hex 24)"
            - name: STREAMCLF_SERVE_TOKEN
              valueFrom:
                secretKeyRef: {name: streamclf-serve, key: token}
          ports:
            - {name: http, containerPort: 8081}
          lifecycle:
            # The Service goes on sending requests for a moment after a pod is told to stop.
            preStop:
              sleep: {seconds: 5}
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
            # The limit leaves room for the processes that parse files.
            requests: {cpu: 500m, memory: 512Mi}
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
  name: streamclf-serve
  labels:
    app.kubernetes.io/name: streamclf
spec:
  selector:
    app.kubernetes.io/name: streamclf
    app.kubernetes.io/component: serve
  ports:
    - {name: http, port: 8081, targetPort: http}
