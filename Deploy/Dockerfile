# From the repository's root: docker build --file Deploy/Dockerfile --tag belfry:0.1.0 .
FROM swift:6.3-bookworm AS build
WORKDIR /source
COPY . .
RUN Deploy/package.sh /packages

# Debian 13 has libcurl 8, which does not reset finished HTTP/2 streams as Debian 12's does.
FROM debian:13-slim
# The package names the libraries; pinning them would only hold back their security fixes.
# hadolint ignore=DL3008
RUN --mount=from=build,source=/packages,target=/packages \
    apt-get update \
    && apt-get install --yes --no-install-recommends curl /packages/belfry_*.deb \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /var/lib/belfry --shell /usr/sbin/nologin belfry \
    && install --directory --owner belfry --group belfry --mode 700 /var/lib/belfry

# A number, by which Kubernetes can tell that it is not root.
USER 10001:10001
# Unless BELFRY_DATABASE names PostgreSQL, the data goes here: mount a volume.
WORKDIR /var/lib/belfry
# An image cannot know its network, so it trusts no proxy, and takes a master key only from inside the container.
# Set BELFRY_TRUST_PROXY and BELFRY_MASTER_KEY_IPS where you run it, and BELFRY_APP_DATA=true for app data.
ENV BELFRY_HOST=0.0.0.0
EXPOSE 1337
HEALTHCHECK CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:1337/healthz"]
CMD ["belfry", "serve"]
