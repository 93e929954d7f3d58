{{- define "owner" }}the parent{{ end }}
{{- define "blank" }} {{/* An empty definition replaces nothing. */}} {{ end }}
