# What the balancer and the TLS proxy share.
services:
  proxy:
    image: caddy:2.11
    restart: unless-stopped
    depends_on:
      resight:
        condition: service_healthy
    volumes:
      - ./caddy:/etc/caddy:ro
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8001/health"]
      interval: 10s
    read_only: true
    tmpfs: [/config]
    cap_drop: [ALL]
    # The image's binary carries this capability and does not start without it.
    cap_add: [NET_BIND_SERVICE]
    security_opt: ["no-new-privileges:true"]
