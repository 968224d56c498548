# The release archives. To make them in dist/ without a tag: goreleaser release --snapshot --clean
version: 2
project_name: sluice

builds:
  - main: ./cmd/sluice
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    # Go itself stamps the tag, such as v1.0.0, and the commit that sluice version prints.
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s]

archives:
  - formats: [tar.gz]
    format_overrides:
      - {goos: windows, formats: [zip]}
    name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    wrap_in_directory: true
    # The examples are named one by one, as running them leaves a state folder with phone numbers beside them.
    files:
      - README.md
      - docs/*
      - examples/*.csv
      - examples/*.yaml
      - examples/compose/*.yaml
      - examples/producers/*

checksum:
  name_template: checksums.txt

# Nothing is uploaded.
release:
  disable: true
changelog:
  disable: true
