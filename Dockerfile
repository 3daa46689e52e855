FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /onceberg ./cmd/onceberg

# Not an empty image: --audit and --then need sh, and S3 needs root certificates.
FROM alpine:3
COPY --from=build /onceberg /usr/local/bin/onceberg
RUN adduser -D -u 10001 onceberg
USER onceberg
WORKDIR /home/onceberg
ENTRYPOINT ["onceberg"]
