{{- range $kind, $events := dict "Job" "pre-install, POST-UPGRADE" "Pod" "test" "Secret" "pre-delete" "Role" "crd-install" }}
---
apiVersion: v1
kind: {{ $kind }}
metadata:
  name: hook
  annotations: { helm.sh/hook: {{ quote $events }}, helm.sh/hook-weight: 5 }
{{- end }}
