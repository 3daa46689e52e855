version: "2"

run:
  timeout: 20m

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    revive:
      rules:
        - name: context-as-argument
          arguments: [{ allowTypesBefore: "*testing.T,testing.TB" }]
        - name: error-return
        - name: exported
          arguments: [disableChecksOnMethods, disableStutteringCheck]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: var-naming
    depguard:
      rules:
        lean:
          deny:
            - { pkg: github.com/apache/iceberg-go/io/gocloud, desc: it links cloud SDKs that we do not use }
        # One rule for each folder of the tree in docs/architecture.md: it imports nothing from those above it.
        # Tests, and internal/testing, may import anything.
        cmd:
          files: ["${base-path}/cmd/**", "!$test"]
          deny:
            - pkg: github.com/onceberg/onceberg/internal/testing
        cli:
          files: ["${base-path}/internal/cli/**", "!$test"]
          deny:
            - pkg: github.com/onceberg/onceberg/internal/testing
            - pkg: github.com/onceberg/onceberg/cmd
            - pkg: github.com/onceberg/onceberg/internal/op
            - pkg: github.com/onceberg/onceberg/internal/commit
            - pkg: github.com/onceberg/onceberg/internal/table
            - pkg: github.com/onceberg/onceberg/internal/ledger
            - pkg: github.com/onceberg/onceberg/internal/catalogs
        export:
          files: ["${base-path}/internal/export/**", "!$test"]
          deny:
            - pkg: github.com/onceberg/onceberg/internal/testing
            - pkg: github.com/onceberg/onceberg/cmd
            - pkg: github.com/onceberg/onceberg/internal/cli
        postgres:
          files: ["${base-path}/postgres/**", "!$test"]
          deny:
            - pkg: github.com/onceberg/onceberg/internal/testing
            - pkg: github.com/onceberg/onceberg/cmd
            - pkg: github.com/onceberg/onceberg/internal/cli
            - pkg: github.com/onceberg/onceberg/internal/export
        input:
          files: ["${base-path}/internal/input/**", "!$test"]
          deny:
            - pkg: github.com/onceberg/onceberg/internal/testing
            - pkg: github.com/onceberg/onceberg/cmd
            - pkg: github.com/onceberg/onceberg/internal/cli
            - pkg: github.com/onceberg/onceberg/internal/export
            - pkg: github.com/onceberg/onceberg/postgres$
        writer:
          files: ["${base-path}/writer/**", "!$test"]
          deny:
            - pkg: github.com/onceberg/onceberg/internal/testing
            - pkg: github.com/onceberg/onceberg/cmd
            - pkg: github.com/onceberg/onceberg/internal/cli
            - pkg: github.com/onceberg/onceberg/internal/export
            - pkg: github.com/onceberg/onceberg/postgres$
            - pkg: github.com/onceberg/onceberg/internal/input
        catalog:
          files: ["${base-path}/catalog/**", "!$test"]
          deny:
            - pkg: github.com/onceberg/onceberg/internal/testing
            - pkg: github.com/onceberg/onceberg/cmd
            - pkg: github.com/onceberg/onceberg/internal/cli
            - pkg: github.com/onceberg/onceberg/internal/export
            - pkg: github.com/onceberg/onceberg/postgres$
            - pkg: github.com/onceberg/onceberg/internal/input
            - pkg: github.com/onceberg/onceberg/writer$
        op:
          files: ["${base-path}/internal/op/**", "!$test"]
          deny:
            - pkg: github.com/onceberg/onceberg/internal/testing
            - pkg: github.com/onceberg/onceberg/cmd
            - pkg: github.com/onceberg/onceberg/internal/cli
            - pkg: github.com/onceberg/onceberg/internal/export
            - pkg: github.com/onceberg/onceberg/postgres$
            - pkg: github.com/onceberg/onceberg/internal/input
            - pkg: github.com/onceberg/onceberg/writer$
            - pkg: github.com/onceberg/onceberg/catalog$
        ingest:
          files: ["${base-path}/internal/ingest/**", "!$test"]
          deny:
            - pkg: github.com/onceberg/onceberg/internal/testing
            - pkg: github.com/onceberg/onceberg/cmd
            - pkg: github.com/onceberg/onceberg/internal/cli
            - pkg: github.com/onceberg/onceberg/internal/export
            - pkg: github.com/onceberg/onceberg/postgres$
            - pkg: github.com/onceberg/onceberg/internal/input
            - pkg: github.com/onceberg/onceberg/writer$
            - pkg: github.com/onceberg/onceberg/catalog$
            - pkg: github.com/onceberg/onceberg/internal/op
        commit:
          files: ["${base-path}/internal/commit/**", "!$test"]
          deny:
            - pkg: github.com/onceberg/onceberg/internal/testing
            - pkg: github.com/onceberg/onceberg/cmd
            - pkg: github.com/onceberg/onceberg/internal/cli
            - pkg: github.com/onceberg/onceberg/internal/export
            - pkg: github.com/onceberg/onceberg/postgres$
            - pkg: github.com/onceberg/onceberg/internal/input
            - pkg: github.com/onceberg/onceberg/writer$
            - pkg: github.com/onceberg/onceberg/catalog$
            - pkg: github.com/onceberg/onceberg/internal/op
            - pkg: github.com/onceberg/onceberg/internal/ingest
        table:
          files: ["${base-path}/internal/table/**", "!$test"]
          deny:
            - pkg: github.com/onceberg/onceberg/internal/testing
            - pkg: github.com/onceberg/onceberg/cmd
            - pkg: github.com/onceberg/onceberg/internal/cli
            - pkg: github.com/onceberg/onceberg/internal/export
            - pkg: github.com/onceberg/onceberg/postgres$
            - pkg: github.com/onceberg/onceberg/internal/input
            - pkg: github.com/onceberg/onceberg/writer$
            - pkg: github.com/onceberg/onceberg/catalog$
            - pkg: github.com/onceberg/onceberg/internal/op
            - pkg: github.com/onceberg/onceberg/internal/ingest
            - pkg: github.com/onceberg/onceberg/internal/commit
        ledger:
          files: ["${base-path}/internal/ledger/**", "!$test"]
          deny:
            - pkg: github.com/onceberg/onceberg/internal/testing
            - pkg: github.com/onceberg/onceberg/cmd
            - pkg: github.com/onceberg/onceberg/internal/cli
            - pkg: github.com/onceberg/onceberg/internal/export
            - pkg: github.com/onceberg/onceberg/postgres$
            - pkg: github.com/onceberg/onceberg/internal/input
            - pkg: github.com/onceberg/onceberg/writer$
            - pkg: github.com/onceberg/onceberg/catalog$
            - pkg: github.com/onceberg/onceberg/internal/op
            - pkg: github.com/onceberg/onceberg/internal/ingest
            - pkg: github.com/onceberg/onceberg/internal/commit
            - pkg: github.com/onceberg/onceberg/internal/table
        catalogs:
          files: ["${base-path}/internal/catalogs/**", "!$test"]
          deny:
            - pkg: github.com/onceberg/onceberg/internal/testing
            - pkg: github.com/onceberg/onceberg/cmd
            - pkg: github.com/onceberg/onceberg/internal/cli
            - pkg: github.com/onceberg/onceberg/internal/export
            - pkg: github.com/onceberg/onceberg/postgres$
            - pkg: github.com/onceberg/onceberg/internal/input
            - pkg: github.com/onceberg/onceberg/writer$
            - pkg: github.com/onceberg/onceberg/catalog$
            - pkg: github.com/onceberg/onceberg/internal/op
            - pkg: github.com/onceberg/onceberg/internal/ingest
            - pkg: github.com/onceberg/onceberg/internal/commit
            - pkg: github.com/onceberg/onceberg/internal/table
            - pkg: github.com/onceberg/onceberg/internal/ledger
        store:
          files: ["${base-path}/internal/store/**", "!$test"]
          deny:
            - pkg: github.com/onceberg/onceberg/internal/testing
            - pkg: github.com/onceberg/onceberg/cmd
            - pkg: github.com/onceberg/onceberg/internal/cli
            - pkg: github.com/onceberg/onceberg/internal/export
            - pkg: github.com/onceberg/onceberg/postgres$
            - pkg: github.com/onceberg/onceberg/internal/input
            - pkg: github.com/onceberg/onceberg/writer$
            - pkg: github.com/onceberg/onceberg/catalog$
            - pkg: github.com/onceberg/onceberg/internal/op
            - pkg: github.com/onceberg/onceberg/internal/ingest
            - pkg: github.com/onceberg/onceberg/internal/commit
            - pkg: github.com/onceberg/onceberg/internal/table
            - pkg: github.com/onceberg/onceberg/internal/ledger
            - pkg: github.com/onceberg/onceberg/internal/catalogs
        format:
          files: ["${base-path}/internal/format/**", "!$test"]
          deny:
            - pkg: github.com/onceberg/onceberg/internal/testing
            - pkg: github.com/onceberg/onceberg/cmd
            - pkg: github.com/onceberg/onceberg/internal/cli
            - pkg: github.com/onceberg/onceberg/internal/export
            - pkg: github.com/onceberg/onceberg/postgres$
            - pkg: github.com/onceberg/onceberg/internal/input
            - pkg: github.com/onceberg/onceberg/writer$
            - pkg: github.com/onceberg/onceberg/catalog$
            - pkg: github.com/onceberg/onceberg/internal/op
            - pkg: github.com/onceberg/onceberg/internal/ingest
            - pkg: github.com/onceberg/onceberg/internal/commit
            - pkg: github.com/onceberg/onceberg/internal/table
            - pkg: github.com/onceberg/onceberg/internal/ledger
            - pkg: github.com/onceberg/onceberg/internal/catalogs
            - pkg: github.com/onceberg/onceberg/internal/store
        batch:
          files: ["${base-path}/internal/batch/**", "!$test"]
          deny:
            - pkg: github.com/onceberg/onceberg/internal/testing
            - pkg: github.com/onceberg/onceberg/cmd
            - pkg: github.com/onceberg/onceberg/internal/cli
            - pkg: github.com/onceberg/onceberg/internal/export
            - pkg: github.com/onceberg/onceberg/postgres$
            - pkg: github.com/onceberg/onceberg/internal/input
            - pkg: github.com/onceberg/onceberg/writer$
            - pkg: github.com/onceberg/onceberg/catalog$
            - pkg: github.com/onceberg/onceberg/internal/op
            - pkg: github.com/onceberg/onceberg/internal/ingest
            - pkg: github.com/onceberg/onceberg/internal/commit
            - pkg: github.com/onceberg/onceberg/internal/table
            - pkg: github.com/onceberg/onceberg/internal/ledger
            - pkg: github.com/onceberg/onceberg/internal/catalogs
            - pkg: github.com/onceberg/onceberg/internal/store
            - pkg: github.com/onceberg/onceberg/internal/format
        plain-values:
          files: ["**/snapshot/*.go", "!$test"]
          allow: [$gostd]
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/onceberg/onceberg]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
