apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: ingest
spec:
  scaleTargetRef: {name: ingest}
  minReplicaCount: 1 # With none, nothing would report the lag.
  maxReplicaCount: 8 # One for each partition.
  advanced:
    horizontalPodAutoscalerConfig:
      behavior: # Each change costs a rebalance.
        scaleUp: {stabilizationWindowSeconds: 60}
        scaleDown: {stabilizationWindowSeconds: 600}
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus-operated.monitoring.svc:9090
        query: sum(eeg_lag_records{namespace="eegstream", job="ingest"})
        threshold: "500" # Records for each replica.
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: encoder
spec:
  scaleTargetRef: {name: encoder}
  minReplicaCount: 1 # With none, nothing would report the lag.
  maxReplicaCount: 8 # One for each partition.
  advanced:
    horizontalPodAutoscalerConfig:
      behavior: # Each change costs a rebalance.
        scaleUp: {stabilizationWindowSeconds: 60}
        scaleDown: {stabilizationWindowSeconds: 600}
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus-operated.monitoring.svc:9090
        query: sum(eeg_lag_records{namespace="eegstream", job="encoder"})
        threshold: "500" # Records for each replica.
