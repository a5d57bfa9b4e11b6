FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /installed

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /installed/bin/driftlog /usr/local/bin/driftlog
# A number, so that the kubelet can check runAsNonRoot. OpenShift puts its own in place of it.
USER 65532
ENV DRIFTLOG_STORE=/var/lib/driftlog/store
ENTRYPOINT ["driftlog"]
CMD ["run"]
