# Alpine's Rust links statically, so the image needs nothing but the binary.
FROM rust:1.95-alpine AS build
RUN apk add --no-cache musl-dev
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --locked --release -p apps-apiserver && cp target/release/apps-apiserver /

FROM scratch
COPY --from=build /apps-apiserver /apps-apiserver
USER 65532:65532
EXPOSE 8443
ENTRYPOINT ["/apps-apiserver"]
