apiVersion: 1
providers:
  - name: reprise
    type: file
    options:
      path: /etc/grafana/dashboards
