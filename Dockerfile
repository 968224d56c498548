FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags=-s -o /sluice ./cmd/sluice && mkdir /empty

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /sluice /usr/local/bin/sluice
# A new volume takes its owner from the folder that it covers.
COPY --from=build --chown=nonroot:nonroot /empty /var/lib/sluice
COPY --from=build --chown=nonroot:nonroot /empty /srv/sluice
ENV SLUICE_CONFIG=/etc/sluice/sluice.yaml SLUICE_STATE=/var/lib/sluice/state
# The root may be read-only, and a list from a pipe or from S3 is too large for a tmpfs.
ENV TMPDIR=/var/lib/sluice
USER nonroot:nonroot
VOLUME /var/lib/sluice
EXPOSE 8080
HEALTHCHECK --interval=10s --start-period=1m CMD ["sluice", "status"]
ENTRYPOINT ["sluice"]
CMD ["serve"]
