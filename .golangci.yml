version: "2"
run:
  tests: true
linters:
  enable: [bodyclose, depguard, errorlint, forbidigo, gocritic, misspell, nolintlint, revive, rowserrcheck, unconvert, unparam]
  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [forbidigo], path: '(^|/)(state|bench)/|_test\.go$|/repo/tx\.go$'}
  settings:
    forbidigo:
      analyze-types: true
      forbid: [{pattern: '^state\.Store\.Apply$', msg: change the state through repo.Tx}]
    revive:
      rules:
        - name: exported
          arguments: [disableStutteringCheck] # a type behind an alias keeps its released name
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
        # The layers inside stream. Each rule applies to every package but those above a layer, so a new package starts at the bottom.
        up-to-layer-6:
          list-mode: lax
          files: ["${base-path}/stream/internal/**", "!${base-path}/stream/internal/source/**", "!$test"]
          deny:
            - {pkg: sluice/stream/internal/audit, desc: only higher layers may import it}
            - {pkg: sluice/stream/internal/lists, desc: only higher layers may import it}
            - {pkg: sluice/stream/internal/upkeep, desc: only higher layers may import it}
            - {pkg: sluice/stream/internal/query, desc: only higher layers may import it}
            - {pkg: sluice/stream/internal/notify, desc: only higher layers may import it}
            - {pkg: sluice/stream/internal/convert, desc: only higher layers may import it}
            - {pkg: sluice/stream/internal/cluster, desc: only higher layers may import it}
            - {pkg: sluice/stream$, desc: only source may import the public API}
            - {pkg: sluice/stream/internal/source, desc: only the sources may import it}
        up-to-layer-5:
          list-mode: lax
          files: ["${base-path}/stream/internal/**", "!${base-path}/stream/internal/{audit,lists,upkeep,query,notify,convert,cluster,source}/**", "!$test"]
          deny:
            - {pkg: sluice/stream/internal/deliver, desc: only higher layers may import it}
        up-to-layer-4:
          list-mode: lax
          files: ["${base-path}/stream/internal/**", "!${base-path}/stream/internal/{deliver,audit,lists,upkeep,query,notify,convert,cluster,source}/**", "!$test"]
          deny:
            - {pkg: sluice/stream/internal/repo, desc: only higher layers may import it}
        up-to-layer-3-batch:
          list-mode: lax
          files: ["${base-path}/stream/internal/**", "!${base-path}/stream/internal/{repo,deliver,audit,lists,upkeep,query,notify,convert,cluster,source}/**", "!$test"]
          deny:
            - {pkg: sluice/stream/internal/batch, desc: only higher layers may import it}
        up-to-layer-3:
          list-mode: lax
          files: ["${base-path}/stream/internal/**", "!${base-path}/stream/internal/{batch,repo,deliver,audit,lists,upkeep,query,notify,convert,cluster,source}/**", "!$test"]
          deny:
            - {pkg: sluice/stream/internal/settings, desc: only higher layers may import it}
        up-to-layer-2:
          list-mode: lax
          files: ["${base-path}/stream/internal/**", "!${base-path}/stream/internal/{settings,batch,repo,deliver,audit,lists,upkeep,query,notify,convert,cluster,source}/**", "!$test"]
          deny:
            - {pkg: sluice/stream/internal/shape, desc: only higher layers may import it}
        up-to-layer-1:
          list-mode: lax
          files: ["${base-path}/stream/internal/**", "!${base-path}/stream/internal/{shape,settings,batch,repo,deliver,audit,lists,upkeep,query,notify,convert,cluster,source}/**", "!$test"]
          deny:
            - {pkg: sluice/stream/internal/input, desc: only higher layers may import it}
            - {pkg: sluice/stream/internal/output, desc: only higher layers may import it}
            - {pkg: sluice/stream/internal/rollup, desc: only higher layers may import it}
        below-formats:
          list-mode: lax
          files: ["${base-path}/stream/internal/{fault,redact,naming,retry,blob}/*.go", "!$test"]
          deny: [{pkg: sluice/stream, desc: layer 0 imports nothing of stream}]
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
