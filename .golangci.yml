version: "2"
run:
  tests: true
linters:
  enable: [bodyclose, depguard, errorlint, gocritic, misspell, nolintlint, revive, rowserrcheck, unconvert, unparam]
  exclusions:
    presets: [std-error-handling]
  settings:
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T"}]
        - name: indent-error-flow
        - name: receiver-naming
        - name: unused-parameter
        - name: var-naming
    depguard:
      rules:
        # The import table of docs/architecture.md. In lax mode, the longer match decides.
        rules:
          list-mode: lax
          files: ["${base-path}/rules/**"]
          allow: [sluice/rules]
          deny: [{pkg: sluice/, desc: rules imports nothing of ours}]
        pure-rules:
          list-mode: lax
          files: ["${base-path}/rules/**", "!$test"]
          deny:
            - {pkg: os, desc: rules touches no file}
            - {pkg: net, desc: rules touches no network}
            - {pkg: database, desc: rules touches no database}
        state:
          list-mode: lax
          files: ["${base-path}/state/**"]
          allow: [sluice/state]
          deny: [{pkg: sluice/, desc: state imports nothing of ours}]
        sinks:
          list-mode: lax
          files: ["${base-path}/sinks/**"]
          allow: [sluice/sinks]
          deny: [{pkg: sluice/, desc: sinks imports nothing of ours}]
        stream:
          list-mode: lax
          files: ["${base-path}/stream/**"]
          allow: [sluice/stream, sluice/rules, sluice/state, sluice/sinks]
          deny: [{pkg: sluice/, desc: "stream imports only rules, state and sinks"}]
        cmd:
          list-mode: lax
          files: ["${base-path}/cmd/**"]
          allow: [sluice/bench/gen]
          deny: [{pkg: sluice/bench, desc: "of bench, cmd imports only the generator"}]
        gen:
          list-mode: lax
          files: ["${base-path}/bench/gen/**"]
          deny: [{pkg: sluice/, desc: the generator imports nothing of ours}]
        pebble:
          list-mode: lax
          files: ["!${base-path}/state/**", "!$test"]
          deny: [{pkg: github.com/cockroachdb/pebble, desc: state is the only user of Pebble}]
