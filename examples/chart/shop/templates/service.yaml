apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  selector: {{- include "shop.labels" . | nindent 4 }}
  ports:
    - port: 80
