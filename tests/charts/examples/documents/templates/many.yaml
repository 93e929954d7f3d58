
---
# This part has only a comment.
---   # A comment after the dashes.
apiVersion: example.com/v1
kind: Zebra
metadata: { name: last }
text: |+
  kept


{{ range list "Service" "Antelope" "Namespace" "Service" -}}
---
{{- /* The dashes are joined to the next line. */ -}}
apiVersion: v1
kind: {{ . }}
metadata: { name: {{ lower . }} }
{{ end }}
---
---
apiVersion: v1
kind: List
items:
  - { apiVersion: v1, kind: Pod, metadata: { name: listed } }
