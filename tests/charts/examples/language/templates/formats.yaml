apiVersion: v1
kind: ConfigMap
metadata: { name: formats }
plain: {{- toYaml .Values | nindent 2 }}
pretty: {{- toYamlPretty .Values | nindent 2 }}
json: {{ toJson .Values }}
toml: |{{- toToml (omit .Values "snippet") | nindent 2 }}
read:
{{- range list "a: 010" "" "- a" "word" "a: 1\n---\nb: 2" }}
  - [{{ fromYaml . | toJson }}, {{ fromYamlArray . | toJson }}]
{{- end }}
{{- range list `{"a": [1e2, "\ud83d\ude00\ud83d"]}` "" "null" "[1]" "{a" "[1,]" "tru" "1 2" }}
  - [{{ fromJson . | toJson }}, {{ fromJsonArray . | toJson }}]
{{- end }}
  - {{ fromToml "a = 1\nb = 1.5\n[[c]]\nd = 'e'" | toJson }}
