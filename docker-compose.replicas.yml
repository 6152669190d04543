# Several replicas behind the address that the single service had.
services:
  resight:
    ports: !reset []
    deploy:
      replicas: ${REPLICAS:-2}

  balancer:
    extends:
      file: deploy/proxy.yml
      service: proxy
    command: [caddy, run, --config, /etc/caddy/balancer.caddyfile]
    ports:
      - 127.0.0.1:${HTTP_PORT:-8000}:8000
    tmpfs: [/data]
