apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    {{- include "storefront.labels" . | nindent 4 }}
  ports:
    - port: 80
      targetPort: 8080
