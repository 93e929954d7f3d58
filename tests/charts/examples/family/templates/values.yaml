{{ include "shared.object" . }}
  chart: {{ toJson .Chart | quote }}
  subcharts: {{ keys .Subcharts | sortAlpha | join " " }}
  blank: {{ include "blank" . }}
  {{- with .Subcharts.first }}
  borrowed: {{ include "shared.name" . }}
  {{- end }}
