version: 2

project_name: onceberg

builds:
  - main: ./cmd/onceberg
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    hooks:
      # Each wheel holds the very binary of its platform's archive.
      post:
        - cmd: uv build --wheel --no-create-gitignore --out-dir dist python
          env:
            - ONCEBERG_WHEEL_BINARY={{ .Path }}
            - ONCEBERG_WHEEL_PLATFORM={{ .Os }}/{{ .Arch }}
            - SETUPTOOLS_SCM_PRETEND_VERSION={{ if .IsSnapshot }}0.0.0+{{ .ShortCommit }}{{ else }}{{ .Version }}{{ end }}

archives:
  - name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files: [LICENSE, README.md, docs/*.md]

checksum:
  name_template: checksums.txt
  extra_files:
    - glob: dist/*.whl

release:
  extra_files:
    - glob: dist/*.whl

snapshot:
  version_template: "0.0.0-{{ .ShortCommit }}"
