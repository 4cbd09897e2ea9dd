apiVersion: v1
kind: ConfigMap
metadata:
  name: streamclf
  labels:
    app.kubernetes.io/name: streamclf
data:
  # With the namespace, since KEDA's operator connects from its own.
  STREAMCLF_BROKERS: kafka.kafka.svc:9092
  STREAMCLF_LABEL_TOPICS: "true"
