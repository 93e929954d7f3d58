{{ include "shared.object" . }}
