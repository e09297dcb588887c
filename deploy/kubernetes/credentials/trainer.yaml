apiVersion: batch/v1
kind: CronJob
metadata:
  name: trainer
spec:
  jobTemplate:
    spec:
      template:
        spec:
          containers:
            - name: trainer
              env:
                - name: EEG_SASL_USER
                  valueFrom:
                    secretKeyRef: {name: kafka-credentials, key: user}
              volumeMounts:
                - {name: credentials, mountPath: /etc/kafka, readOnly: true}
          volumes:
            - name: credentials
              secret: {secretName: kafka-credentials}
