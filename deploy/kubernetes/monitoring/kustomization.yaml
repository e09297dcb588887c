apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [monitors.yaml, pushgateway.yaml]
patches:
  - target: {kind: CronJob, name: trainer}
    patch: |-
      - op: add
        path: /spec/jobTemplate/spec/template/spec/containers/0/args/-
        value: --pushgateway=http://pushgateway:9091
