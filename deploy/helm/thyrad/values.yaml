# A site must give `images`, `secret`, `spool`, `intake.callers` and `networkPolicy.backends`.
# examples/ has two whole sites, and docs/how-to/deploy.md explains them.

# Built from deploy/Dockerfile and pushed to your registry. Name them by digest if you can.
images:
  cpu: ""
  gpu: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# A Secret that you make, whose keys are the settings' own names. It needs THYRAD_DATABASE_URL,
# THYRAD_BROKER_URL and THYRAD_HTTP_TOKEN, and may hold every other secret setting of docs/reference/settings.md.
secret: ""

# Any other THYRAD_* setting, for every pod.
settings: {}

# Secrets that every pod sees as files, in /etc/thyrad/<name>/: the database's CA or a vocabulary, for example.
files: []

# One of the two. The chart never makes or deletes what holds patient data.
spool:
  # A ReadWriteMany claim.
  claim: ""
  # https://host/bucket/prefix. The keys come from the Secret.
  s3: ""
  # With S3: a pod's room for the files that it has in hand.
  scratchSize: 20Gi

# A claim with bundles on it, which workers mount read-only at /bundles.
bundles:
  claim: ""

# One that you have made, for a cloud role with THYRAD_S3_USE_ROLE. No pod calls Kubernetes.
serviceAccountName: default

podAnnotations: {}

# "::" in an IPv6 cluster.
listenAddress: 0.0.0.0

intake:
  replicas: 2
  # The allow-list: TITLE@address, TITLE@network/bits or TITLE.
  callers: []
  # Who may send ADT: APPLICATION:FACILITY@address. Empty, there is no HL7 port.
  hl7Senders: []
  # Routing rules, in TOML.
  routes: ""
  # A Secret of type kubernetes.io/tls. All ports then speak only TLS.
  tlsSecret: ""
  # Like `files`, for intake alone: the PACS's CA, our key for it, or the report template.
  files: []
  # Where browsers reach the page, such as https://thyrad.example.org.
  publicUrl: ""
  # Without an issuer, readers log in with `thyrad link`. The client's secret comes from the Secret.
  oidc:
    issuer: ""
    clientId: thyrad
    rolesClaim: roles
  dicomService:
    type: ClusterIP
    port: 11112
    annotations: {}
  httpService:
    type: ClusterIP
    port: 8104
    annotations: {}
  hl7Service:
    type: ClusterIP
    port: 2575
    annotations: {}
  # For the host of publicUrl.
  ingress:
    enabled: false
    className: ""
    tlsSecret: ""
    annotations: {}
  resources:
    requests: {cpu: "1", memory: 1Gi}
    limits: {memory: 4Gi}
  nodeSelector: {}
  tolerations: []

# Each pool is a Deployment, and takes from workerDefaults what it does not say.
workers:
  gpu:
    gpus: 1
    processes: 8
    resources:
      requests: {cpu: "8", memory: 16Gi}
      limits: {memory: 32Gi}
    tolerations:
      - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
  cpu:
    enabled: false

workerDefaults:
  enabled: true
  # For each pod. With any, it takes the GPU image.
  gpus: 0
  # Unset, the image's: tensorrt or cpu.
  backend: ""
  # Such as /bundles/2027-01.zip; unset, the starter. Changing it rolls the bundle out.
  bundle: ""
  # About one for each core that is requested.
  processes: 4
  # Without autoscaling.
  replicas: 1
  # Needs KEDA 2.19 or later.
  autoscaling:
    enabled: true
    # With 0, the first study after a lull waits for a pod, and perhaps a node, to start.
    minReplicas: 1
    maxReplicas: 4
    imagesPerReplica: 500
    pollSeconds: 10
    # How long the backlog must stay lower before a pod goes.
    cooldownSeconds: 600
    # The Secret's key with KEDA's way to the database, if it has a role of its own.
    # Its URL must begin with postgresql://, not postgresql+psycopg://.
    connectionKey: THYRAD_DATABASE_URL
  # TensorRT's engines take minutes to build. With neither of these they are kept on the spool's claim,
  # or, with S3, built again by each new pod.
  engineCache:
    # A ReadWriteMany claim.
    claim: ""
    # A folder on each node, which user 10001 may write to.
    hostPath: ""
  # A new pod is ready before an old one goes, which needs a spare GPU. Without one, swap the two numbers.
  rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  startupSeconds: 1800
  drainSeconds: 120
  runtimeClassName: ""
  priorityClassName: ""
  resources:
    requests: {cpu: "4", memory: 4Gi}
    limits: {memory: 8Gi}
  nodeSelector: {}
  tolerations: []

migration:
  # The Secret's key, if only another role may change the schema.
  connectionKey: THYRAD_DATABASE_URL
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}

# All that is not listed is refused, but for DNS.
networkPolicy:
  enabled: true
  # Egress rules for every pod: PostgreSQL, Redis and S3.
  backends: []
  # Egress rules for intake: the PACS, the RIS and the OpenID Connect provider.
  destinations: []
  # Peers that may reach each port. An empty list admits nobody.
  dicomFrom: []
  httpFrom: []
  hl7From: []
  metricsFrom: []
  dns:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: kube-system}

watching:
  # These two need the Prometheus Operator, which picks them by `labels`.
  podMonitor: false
  alerts: false
  labels: {}
  # A ConfigMap for Grafana's sidecar.
  dashboard: false
