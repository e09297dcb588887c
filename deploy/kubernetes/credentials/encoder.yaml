apiVersion: apps/v1
kind: Deployment
metadata:
  name: encoder
spec:
  template:
    spec:
      containers:
        - name: encoder
          env:
            - name: EEG_SASL_USER
              valueFrom:
                secretKeyRef: {name: kafka-credentials, key: user}
          volumeMounts:
            - {name: credentials, mountPath: /etc/kafka, readOnly: true}
      volumes:
        - name: credentials
          secret: {secretName: kafka-credentials}
