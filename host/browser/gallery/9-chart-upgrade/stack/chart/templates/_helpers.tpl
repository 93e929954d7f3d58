{{- define "storefront.image" -}}
{{ .Values.image }}:{{ .Chart.AppVersion }}
{{- end }}

{{- define "storefront.labels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}
