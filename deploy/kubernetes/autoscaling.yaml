apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: streamclf-worker
  labels:
    app.kubernetes.io/name: streamclf
spec:
  scaleTargetRef:
    name: streamclf-worker
  minReplicaCount: 1
  # The documents topic's partitions. A further worker would have nothing to read.
  maxReplicaCount: 6
  triggers:
    - type: kafka
      metadata:
        bootstrapServersFromEnv: STREAMCLF_BROKERS
        consumerGroup: streamclf.workers
        topic: streamclf.documents
        offsetResetPolicy: earliest
        # For each worker. Lower it where most documents are files, which take far longer than texts.
        lagThreshold: "20000"
