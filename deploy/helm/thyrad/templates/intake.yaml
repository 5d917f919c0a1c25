{{- $intake := .Values.intake }}
{{- $name := printf "%s-intake" (include "thyrad.name" .) }}
{{- $selector := printf "%s\napp.kubernetes.io/component: intake" (include "thyrad.selector" .) }}
{{- $files := concat .Values.files $intake.files (compact (list $intake.tlsSecret)) }}
{{- if not $intake.callers }}{{ fail "Set intake.callers to the DICOM callers that may send, such as [PACS@10.0.0.5]." }}{{ end }}
{{- if and (or $intake.oidc.issuer $intake.ingress.enabled) (not $intake.publicUrl) }}
{{- fail "Set intake.publicUrl: OpenID Connect and the ingress need it." }}
{{- end }}
{{- $own := dict "THYRAD_HOST" .Values.listenAddress "THYRAD_DICOM_PORT" 11112 "THYRAD_HTTP_PORT" 8104
    "THYRAD_DICOM_CALLERS" (join "," $intake.callers) "THYRAD_PUBLIC_URL" $intake.publicUrl "THYRAD_CACHE" "/tmp/cache" }}
{{- if $intake.oidc.issuer }}
{{- $_ := mustMerge $own (dict "THYRAD_OIDC_ISSUER" $intake.oidc.issuer "THYRAD_OIDC_CLIENT_ID" $intake.oidc.clientId
    "THYRAD_OIDC_ROLES_CLAIM" $intake.oidc.rolesClaim) }}
{{- end }}
{{- with $intake.tlsSecret }}
{{- $_ := mustMerge $own (dict "THYRAD_TLS_CERTIFICATE" (printf "/etc/thyrad/%s/tls.crt" .) "THYRAD_TLS_KEY" (printf "/etc/thyrad/%s/tls.key" .)) }}
{{- end }}
{{- $services := dict "dicom" $intake.dicomService "http" $intake.httpService }}
{{- with $intake.hl7Senders }}
{{- $_ := mustMerge $own (dict "THYRAD_HL7_SENDERS" (join "," .) "THYRAD_HL7_PORT" 2575) }}
{{- $_ := set $services "hl7" $intake.hl7Service }}
{{- end }}
{{- if $intake.routes }}{{ $_ := set $own "THYRAD_ROUTES" "/etc/thyrad-routes/routes.toml" }}{{ end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- include "thyrad.labels" . | nindent 4 }}
spec:
  replicas: {{ $intake.replicas }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- $selector | nindent 8 }}
      annotations: {{ merge (dict "checksum/routes" (sha256sum $intake.routes)) .Values.podAnnotations | toJson }}
    spec:
      {{- include "thyrad.pod" . | nindent 6 }}
      {{- include "thyrad.placement" $intake | indent 6 }}
      # The pause below, 20 s for the transfers in hand, and 30 s for a report on its way.
      terminationGracePeriodSeconds: 75
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- $selector | nindent 14 }}
      containers:
        - name: serve
          image: {{ .Values.images.cpu | quote }}
          args: [serve]
          {{- include "thyrad.container" . | nindent 10 }}
          env:
            {{- include "thyrad.environment" . | indent 12 }}
            {{- include "thyrad.variables" $own | indent 12 }}
            {{- include "thyrad.secrets" (dict "secret" .Values.secret "needed" (list "THYRAD_HTTP_TOKEN")
                "optional" (list "THYRAD_DESTINATION" "THYRAD_DESTINATION_TOKEN" "THYRAD_OIDC_CLIENT_SECRET"
                "THYRAD_PRIORS_SOURCE" "THYRAD_PRIORS_SOURCE_TOKEN")) | indent 12 }}
          ports:
            - {name: dicom, containerPort: 11112}
            - {name: http, containerPort: 8104}
            {{- if $intake.hl7Senders }}
            - {name: hl7, containerPort: 2575}
            {{- end }}
            - {name: metrics, containerPort: 9464}
          {{- include "thyrad.probes" 300 | nindent 10 }}
          lifecycle:
            # New connections keep coming for a moment after a pod has left its Service.
            preStop:
              exec: {command: [sleep, "10"]}
          resources: {{ toJson $intake.resources }}
          volumeMounts:
            - {name: home, mountPath: /var/lib/thyrad}
            {{- include "thyrad.mounts" $files | nindent 12 }}
            {{- if $intake.routes }}
            - {name: routes, mountPath: /etc/thyrad-routes, readOnly: true}
            {{- end }}
      volumes:
        {{- include "thyrad.home" . | nindent 8 }}
        {{- include "thyrad.volumes" $files | nindent 8 }}
        {{- if $intake.routes }}
        - name: routes
          configMap: {name: {{ $name }}-routes}
        {{- end }}
---
{{ include "thyrad.budget" (dict "root" . "name" $name "selector" $selector) }}
{{- range $port, $service := $services }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "thyrad.name" $ }}-{{ $port }}
  labels: {{- include "thyrad.labels" $ | nindent 4 }}
  annotations: {{ toJson $service.annotations }}
spec:
  type: {{ $service.type }}
  {{- if ne $service.type "ClusterIP" }}
  # Keeps the caller's address, which the allow-list and the network policy check.
  externalTrafficPolicy: Local
  {{- end }}
  selector: {{- $selector | nindent 4 }}
  ports:
    - {name: {{ $port }}, port: {{ $service.port }}, targetPort: {{ $port }}}
{{- end }}
{{- with $intake.routes }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-routes
  labels: {{- include "thyrad.labels" $ | nindent 4 }}
data:
  routes.toml: {{ toJson . }}
{{- end }}
{{- if $intake.ingress.enabled }}
{{- $host := (urlParse $intake.publicUrl).hostname }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ $name }}
  labels: {{- include "thyrad.labels" . | nindent 4 }}
  annotations: {{ toJson $intake.ingress.annotations }}
spec:
  {{- with $intake.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ quote $host }}]
      {{- with $intake.ingress.tlsSecret }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ include "thyrad.name" . }}-http, port: {name: http}}
{{- end }}
