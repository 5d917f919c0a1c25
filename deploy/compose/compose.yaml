# thyrad on one machine. Run ./new-env first; docs/how-to/deploy.md has the rest.
name: thyrad

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local}

x-settings: &settings
  THYRAD_DATABASE_URL: postgresql://thyrad:${POSTGRES_PASSWORD:?run ./new-env}@postgres:5432/thyrad
  THYRAD_BROKER_URL: redis://:${REDIS_PASSWORD:?run ./new-env}@redis:6379/0
  THYRAD_METRICS_HOST: 0.0.0.0
  THYRAD_METRICS_PORT: 9464

x-thyrad: &thyrad
  <<: *confined
  image: thyrad:cpu
  pull_policy: never
  init: true
  read_only: true
  tmpfs: [/tmp]
  env_file: .env
  environment: *settings
  volumes:
    - spool:/var/lib/thyrad
    - cache:/var/cache/thyrad
    - ./site:/etc/thyrad:ro
  networks: [inside]
  stop_grace_period: 2m
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - >-
        import http.client, os, sys;
        probe = http.client.HTTPConnection("127.0.0.1", int(os.environ["THYRAD_METRICS_PORT"]));
        probe.request("GET", "/readyz"); answer = probe.getresponse();
        print(answer.read().decode()); sys.exit(answer.status != 200)
    interval: 10s
    timeout: 5s
    start_period: 15m

services:
  postgres:
    <<: *confined
    image: docker.io/library/postgres:17.11-bookworm
    user: postgres
    # A worker has a process on every core, and each holds two connections. The default is 100.
    command: [postgres, -c, max_connections=600]
    environment:
      POSTGRES_USER: thyrad
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run ./new-env}
    shm_size: 256m
    volumes: ["database:/var/lib/postgresql/data"]
    networks: [inside]
    healthcheck:
      # Over TCP, which the server that the image runs while it initialises does not answer.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=thyrad]
      interval: 5s
      start_period: 1m

  redis:
    <<: *confined
    image: docker.io/library/redis:7.2.16-bookworm
    user: redis
    # It only wakes workers, so it keeps nothing.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?run ./new-env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run ./new-env}
    networks: [inside]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

  migrate:
    <<: *thyrad
    # Here alone: two services that build one tag race for it, and one of them fails.
    build: {context: ../.., dockerfile: deploy/Dockerfile, target: cpu}
    command: [db, upgrade]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck: {disable: true}

  serve:
    <<: *thyrad
    command: [serve]
    environment:
      <<: *settings
      THYRAD_HOST: 0.0.0.0
      THYRAD_DICOM_PORT: 11112
      THYRAD_HTTP_PORT: 8104
      THYRAD_HL7_PORT: 2575
      THYRAD_DICOM_CALLERS: ${THYRAD_DICOM_CALLERS:?run ./new-env}
      THYRAD_HTTP_TOKEN: ${THYRAD_HTTP_TOKEN:?run ./new-env}
      THYRAD_PUBLIC_URL: ${THYRAD_PUBLIC_URL:-http://localhost:8104}
    networks: [inside, outside]
    ports:
      - ${DICOM_ADDRESS:-127.0.0.1}:11112:11112
      - ${HTTP_ADDRESS:-127.0.0.1}:8104:8104
      # For ADT, such as HL7_ENDPOINT=0.0.0.0:2575. Unset, any free port, since the host may have its own on 2575.
      - "${HL7_ENDPOINT:-127.0.0.1:}:2575"

  worker:
    <<: *thyrad
    command: [worker]
    scale: ${CPU_WORKERS:-1}

  gpu-worker:
    <<: *thyrad
    profiles: [gpu]
    image: thyrad:gpu
    build: {context: ../.., dockerfile: deploy/Dockerfile, target: gpu}
    command: [worker]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]

  # A PACS to try thyrad with. It forwards what you upload, and receives the reports.
  orthanc:
    profiles: [demo]
    image: docker.io/orthancteam/orthanc:26.4.2
    restart: unless-stopped
    security_opt: ["no-new-privileges:true"]
    environment:
      ORTHANC_JSON: |
        {
          "Name": "thyrad demo",
          "DicomAet": "ORTHANC",
          "RemoteAccessAllowed": true,
          "AuthenticationEnabled": true,
          "RegisteredUsers": {"demo": "${ORTHANC_PASSWORD:?run ./new-env}"},
          "DicomAlwaysAllowStore": false,
          "DicomModalities": {"thyrad": ["THYRAD", "serve", 11112]},
          "LuaScripts": ["/etc/thyrad/forward.lua"]
        }
    volumes:
      - orthanc:/var/lib/orthanc/db
      - ./forward.lua:/etc/thyrad/forward.lua:ro
    networks: [outside]
    ports: ["127.0.0.1:8042:8042"]

networks:
  inside: {internal: true}
  outside: {}

volumes:
  database: {}
  spool: {}
  cache: {}
  orthanc: {}
