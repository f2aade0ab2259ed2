# Belfry and PostgreSQL on one host, behind that host's nginx (nginx.conf).
# The secrets, and any other BELFRY_ variables, go in a file .env beside this one; docs/deployment.md shows how.
# For the app's own classes, users and files, add BELFRY_APP_DATA=true there. Files are kept in PostgreSQL too.
name: belfry

services:
  belfry:
    build:
      context: ..
      dockerfile: Deploy/Dockerfile
    env_file: .env
    environment:
      BELFRY_APP_ID: ${BELFRY_APP_ID:?put it in .env}
      BELFRY_MASTER_KEY: ${BELFRY_MASTER_KEY:?put it in .env}
      BELFRY_DATABASE: postgres://belfry@postgres/belfry
      PGPASSWORD: ${POSTGRES_PASSWORD:?put it in .env}
      BELFRY_LOG_FORMAT: json
      # All that connects from the host comes from the network's gateway. nginx names its callers, who are judged by
      # their own addresses, so the gateway as a caller is one of the host's own programs.
      BELFRY_TRUST_PROXY: 172.30.83.1
      BELFRY_MASTER_KEY_IPS: loopback,172.30.83.1${BACKEND_IPS:+,$BACKEND_IPS}
    ports:
      # Keep it to loopback: on a public address, strangers too could seem to come from the gateway.
      - 127.0.0.1:1337:1337
    depends_on:
      postgres:
        condition: service_healthy
    restart: unless-stopped
    # A stop waits up to 10 s for requests and 15 s for gateways, and then stores the outcomes.
    stop_grace_period: 45s
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: belfry
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server that sets up a new database listens only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, belfry]
      interval: 5s
      retries: 24
    restart: unless-stopped
    shm_size: 256m

networks:
  default:
    ipam:
      config:
        - subnet: 172.30.83.0/24
          gateway: 172.30.83.1

volumes:
  postgres:
