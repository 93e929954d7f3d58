{{- define "owner" }}the library{{ end }}
{{- define "blank" }}the library's{{ end }}
{{- define "shared.name" }}{{ .Release.Name }}-{{ .Chart.Name }}{{ end }}
{{- define "shared.object" -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ template "shared.name" . }}
data:
  template: {{ .Template.Name }} in {{ .Template.BasePath }}
  owner: {{ include "owner" . }}
  root: "{{ .Chart.IsRoot }}"
  values: {{ toJson .Values | squote }}
{{- end }}
