# From the top of the repository:  docker build --file deploy/Dockerfile --tag reeve .
ARG BUILDER=rust:1.95-bookworm
ARG BASE=debian:bookworm-slim

FROM ${BUILDER} AS build
WORKDIR /src
COPY . .
RUN cargo install --locked --path crates/reeve --root /out

FROM ${BASE}
# curl is for the health check.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 7338 --no-create-home --home-dir /var/lib/reeve reeve \
    && install -d -m 700 -o reeve -g reeve /var/lib/reeve /etc/reeve
COPY --from=build /out/bin/reeve /usr/local/bin/reeve

USER 7338
# One below the mount point, since Reeve must own its state directory.
ENV REEVE_STATE=/var/lib/reeve/state
VOLUME /var/lib/reeve
EXPOSE 7338
HEALTHCHECK --interval=5s CMD ["curl", "--fail", "--silent", "http://127.0.0.1:7338/health/ready"]
ENTRYPOINT ["reeve"]
# `local` needs namespaces, which a container is not given.
CMD ["serve", "--listen", "0.0.0.0:7338", "--backend", "sim"]
