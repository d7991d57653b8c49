# The same image as `make image` gives without Docker.
FROM rust:1.95-slim AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --locked --release -p apps-apiserver && hack/image-root.sh target/release/apps-apiserver /image

FROM scratch
COPY --from=build /image /
USER 65532:65532
EXPOSE 8443
ENTRYPOINT ["/apps-apiserver"]
