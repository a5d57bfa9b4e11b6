# release/image.sh replaces this stage with a folder that holds a release's binary. Alpine's Rust links statically.
FROM rust:1.95-alpine AS files
RUN apk add --no-cache musl-dev
WORKDIR /source
COPY . .
RUN cargo build --locked --release --package driftlog --bin driftlog \
    && sh release/image-files.sh target/release/driftlog /image

FROM scratch
COPY --from=files /image/ /
# A number, so that the kubelet can check runAsNonRoot. OpenShift puts its own in place of it.
USER 65532
ENV PATH=/usr/local/bin DRIFTLOG_STORE=/var/lib/driftlog/store
ENTRYPOINT ["driftlog"]
CMD ["run"]
