apiVersion: v1
kind: ConfigMap
data: { zero: "{{ .Values.zero }}" }
