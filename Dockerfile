# docker build -t berth .
# CI has no container engine, so it does not build this file.
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 make build && mkdir -p /image/var/lib/berth /image/tmp && chown 65532:65532 /image/var/lib/berth /image/tmp

FROM scratch
COPY --from=build /image/ /
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/bin/berth /usr/bin/berth
USER 65532:65532
# Makes /var/lib/berth the default data directory.
ENV XDG_STATE_HOME=/var/lib
VOLUME /var/lib/berth
EXPOSE 8780
ENTRYPOINT ["/usr/bin/berth"]
# Off loopback Berth needs Keystone or BERTH_SERVER_TOKEN.
CMD ["serve", "--listen", "0.0.0.0:8780"]
