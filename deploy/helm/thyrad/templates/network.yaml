{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
{{- if not $policy.backends }}{{ fail "Set networkPolicy.backends to the egress rules that reach PostgreSQL, Redis and S3." }}{{ end }}
{{- /* A rule with no peers would admit everyone, so an empty list makes no rule. */}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "thyrad.name" . }}
  labels: {{- include "thyrad.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "thyrad.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- with $policy.metricsFrom }}
  ingress:
    - from: {{ toJson . }}
      ports: [{port: 9464}]
  {{- end }}
  egress:
    {{- with $policy.dns }}
    - to: {{ toJson . }}
      ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- end }}
    {{- toYaml $policy.backends | nindent 4 }}
---
{{- $ingress := list }}
{{- with $policy.dicomFrom }}{{ $ingress = append $ingress (dict "from" . "ports" (list (dict "port" 11112))) }}{{ end }}
{{- with $policy.httpFrom }}{{ $ingress = append $ingress (dict "from" . "ports" (list (dict "port" 8104))) }}{{ end }}
{{- with $policy.hl7From }}{{ $ingress = append $ingress (dict "from" . "ports" (list (dict "port" 2575))) }}{{ end }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "thyrad.name" . }}-intake
  labels: {{- include "thyrad.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "thyrad.selector" . | nindent 6 }}
      app.kubernetes.io/component: intake
  policyTypes: [Ingress, Egress]
  ingress: {{ toJson $ingress }}
  egress: {{ toJson $policy.destinations }}
{{- end }}
