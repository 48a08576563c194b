# From the top of the repository: docker build -f webhook/deploy/Dockerfile -t portcullis .
FROM debian:bookworm-slim AS build
WORKDIR /source
COPY .ci/setup .ci/
RUN .ci/setup build && apt-get install --yes --no-install-recommends ca-certificates
COPY Makefile ./
COPY rego rego
COPY engine engine
COPY webhook webhook
RUN make -j"$(nproc)" && webhook/deploy/make-root build /image

FROM scratch
COPY --from=build /image /
# Any user but root will do, and OpenShift assigns its own.
USER 65532:65532
ENTRYPOINT ["/usr/bin/portcullis-webhook"]
