apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-login
data:
  # Helm would draw a new password at each upgrade. Caisson keeps the first.
  PASSWORD: {{ randAlphaNum 24 | b64enc }}
