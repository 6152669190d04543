# Opens the service to other machines, over TLS only.
services:
  tls:
    extends:
      file: deploy/proxy.yml
      service: proxy
    command: [caddy, run, --config, /etc/caddy/tls.caddyfile]
    ports:
      - ${TLS_ADDRESS:?Set TLS_ADDRESS in .env to the address of this machine that cameras reach}:${TLS_PORT:-8443}:8443
    environment:
      TLS_NAME: ${TLS_NAME:?Set TLS_NAME in .env to the name or address that cameras connect to}
      TLS_CERTIFICATE: ${TLS_CERTIFICATE:-internal}
    volumes:
      - certificates:/data

volumes:
  certificates:
