# Everything together. Copy this file, and change the image, the brokers and the components.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: eegstream
resources: [base]
components:
  - credentials # TLS and SASL, from the Secret kafka-credentials
  - monitoring # needs the Prometheus Operator
  - scaling # needs monitoring and KEDA
images:
  - name: eegstream
    newName: registry.example.org/eegstream
    newTag: v0.1.0
configMapGenerator:
  - name: settings
    behavior: merge
    literals:
      - EEG_BROKERS=kafka.example.org:9093
      - EEG_REPLICATION=3
