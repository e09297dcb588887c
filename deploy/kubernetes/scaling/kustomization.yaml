# The lag is the services' own, not that of their committed offsets: ingest holds
# its commits back while a window is open, which more replicas would not change.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [scalers.yaml]
