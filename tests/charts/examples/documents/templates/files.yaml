apiVersion: v1
kind: ConfigMap
metadata: { name: files }
data:
  all: "{{ range $path, $bytes := .Files }}{{ $path }}={{ len $bytes }} {{ end }}"
  {{- range $pattern := list "files/*" "files/**" "**.{toml,yaml}" "files/conf/[a-c].????" "files/[!l]*/*" }}
  {{ quote $pattern }}: "{{ range $path, $_ := $.Files.Glob $pattern }}{{ $path }} {{ end }}"
  {{- end }}
  lines: {{ .Files.Lines "files/lines.txt" | toJson | quote }}
  bytes: "{{ .Files.GetBytes "files/conf/a.toml" }} {{ .Files.GetBytes "files/conf/a.toml" | toString | trim }}"
  copied: {{ (deepCopy .).Files.Get "files/conf/a.toml" | quote }}
  missing: "{{ .Files.Get "values.yaml" }}{{ .Files.Lines "nope" }}"
  {{- (.Files.Glob "files/conf/**").AsConfig | nindent 2 }}
binaryData: {{- (.Files.Glob "files/*.txt").AsSecrets | nindent 2 }}
