apiVersion: 1
providers:
  - name: EEGStream
    type: file
    options:
      path: /etc/grafana/dashboards
