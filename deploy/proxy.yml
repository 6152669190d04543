# What the balancer and the TLS proxy share.
services:
  proxy:
    image: caddy:2.11
    restart: unless-stopped
    logging:
      driver: local
    depends_on:
      resight:
        condition: service_healthy
    volumes:
      - ./caddy:/etc/caddy:ro
    healthcheck:
      # -Y off, because wget would ask the proxy that the environment names.
      test: [CMD, wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:8001/health"]
      interval: 10s
    read_only: true
    tmpfs: [/config]
    cap_drop: [ALL]
    cap_add:
      # The image's binary carries this capability and does not start without it.
      - NET_BIND_SERVICE
      # Its files belong to whoever cloned them, and under a strict umask only they can read them.
      - DAC_OVERRIDE
    security_opt: ["no-new-privileges:true"]
