{{- define "show" }}{{ . }}{{ end -}}
apiVersion: v1
kind: ConfigMap
metadata: { name: actions }
data:
  text: |
    numbers {{ .Values.numbers }} {{ 0x1F }} {{ 0o17 }} {{ 1_000 }} {{ 1e3 }} {{ 'a' }} {{ "\x41\u00e9" }} {{ `a\n` }}
    missing [{{ .Values.nope }}] [{{ print .Values.nope }}] [{{ (.Values.nope).deeper }}] {{ include "show" nil | len }}
    loops {{ range $i, $n := list 1 2 3 4 }}{{ if eq $n 2 }}{{ continue }}{{ else if eq $n 4 }}{{ break }}{{ end }}{{ $i }}{{ end }}
    counts {{ range 3 }}{{ . }}{{ end }} {{ range 0 }}never{{ else }}none{{ end }}
    keys {{ range $key, $_ := .Values.keys }}{{ $key }} {{ end }}.
    with {{ with .Values.nope }}a{{ else with $long := .Values.long }}{{ len . }} {{ len $long }}{{ else }}c{{ end }}
    scope {{ $x := 1 }}{{ if true }}{{ $x = 2 }}{{ $x := 3 }}{{ $x }}{{ end }} {{ $x }}
    logic {{ and 0 (fail "not reached") }} {{ or "" "b" (fail "not reached") }} {{ "piped" | and 1 }} {{ not .Values.nope }}
    compare {{ eq 1 2 1 }} {{ eq .Values.nope "a" }} {{ lt "a" "b" }} {{ ge (int64 2) 2 }} {{ eq (index "a" 0) 97 }}
    index {{ index .Values "tables" "list" 1 "b" }} {{ index .Values "nope" | kindOf }}
    print {{ print 1 2 "a" 3 }} {{ html "<a b='c'>" }} {{ js "a='b'\n" }} {{ urlquery "a b/é" }}
    shared {{ $a := dict }}{{ $b := $a }}{{ $_ := set $b "key" 1 }}{{ $a }}
    block {{ block "greeting" "you" }}hello {{ . }}{{ end }}
    tpl {{ tpl .Values.snippet . }} {{ tpl "{{ tpl `{{ . }}` . }}" 7 }}
    types {{ typeOf . }} {{ typeOf .Values.AsMap }} {{ typeOf .Chart }} {{ typeOf .Files }} {{ typeOf .Release.Revision }}
    methods {{ .Values.PathValue "keys.a2" }} {{ (.Values.Table "tables.empty").YAML | trim }}
    cluster {{ .Capabilities.KubeVersion }} {{ .Capabilities.KubeVersion.GitVersion }} {{ toJson .Capabilities.KubeVersion }}
    versions {{ "apps/v1" | .Capabilities.APIVersions.Has }} {{ toJson .Capabilities.APIVersions | sha256sum }}
    offline {{ lookup "v1" "Secret" "a" "b" }} [{{ getHostByName "localhost" }}]
