apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "storefront.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "storefront.labels" . | nindent 8 }}
    spec:
      containers:
        - name: web
          image: {{ include "storefront.image" . }}
          envFrom:
            - secretRef:
                name: {{ .Release.Name }}-login
