{{ include "shared.object" . }}
  size: "{{ .Values.size }}"
