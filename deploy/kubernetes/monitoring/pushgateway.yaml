apiVersion: apps/v1
kind: Deployment
metadata:
  name: pushgateway
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/part-of: eegstream, app.kubernetes.io/name: pushgateway}
  template:
    metadata:
      labels: {app.kubernetes.io/part-of: eegstream, app.kubernetes.io/name: pushgateway}
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: pushgateway
          image: prom/pushgateway:v1.11.1
          args: [--persistence.file=/data/metrics]
          ports:
            - {name: http, containerPort: 9091}
          livenessProbe:
            httpGet: {path: /-/healthy, port: http}
          readinessProbe:
            httpGet: {path: /-/ready, port: http}
          volumeMounts:
            - {name: data, mountPath: /data}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {cpu: 200m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: pushgateway}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: pushgateway
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: pushgateway
spec:
  selector: {app.kubernetes.io/part-of: eegstream, app.kubernetes.io/name: pushgateway}
  ports:
    - {name: http, port: 9091, targetPort: http}
