openapi: 3.0.3
info:
  title: sluice
  version: "1"
  description: >-
    The API of sluice serve. An unknown query parameter or JSON field is an error.
    On loopback, a token is needed only if tokens or users are configured. Each security scheme is a role.
    In a cluster, any node takes any request. A 503 means that it should be sent again:
    a change may or may not have been recorded, and repeating it does no harm.
security: [{token: []}]
paths:
  /healthz:
    get:
      summary: Whether the process answers
      security: []
      responses: {"200": {$ref: "#/components/responses/Health"}}
  /readyz:
    get:
      summary: Whether the service accepts batches from all of its sources. A node that does not lead is ready if it knows the leader
      security: []
      responses: {"200": {$ref: "#/components/responses/Health"}, "503": {$ref: "#/components/responses/Health"}}
  /openapi.yaml:
    get:
      summary: This file
      security: []
      responses: {"200": {description: YAML}}
  /metrics:
    get:
      summary: Metrics for Prometheus
      security: &readers [{token: []}, {readToken: []}]
      responses: {"200": {description: Prometheus's text format}, default: &problem {$ref: "#/components/responses/Problem"}}
  /v1/ping:
    get:
      summary: Who owns the state folder, and what the caller may do
      security: &signedIn [{token: []}, {readToken: []}, {senderToken: []}, {careToken: []}]
      responses:
        "200": {description: The owner, content: {application/json: {schema: {$ref: "#/components/schemas/Owner"}}}}
        default: *problem
  /v1/session:
    post:
      summary: Sign in with a name and a password, or with a token
      description: The session is sent like a token, and lasts 12 hours. With a shared token, name is any name for the change log. Wrong passwords are throttled.
      security: []
      requestBody: {required: true, content: {application/json: {schema: {type: object, properties: {name: {type: string}, password: {type: string}, token: {type: string}}}}}}
      responses:
        "200": {description: The session, content: {application/json: {schema: {type: object, properties: {session: {type: string}}}}}}
        default: *problem
    delete:
      summary: Sign out. This node refuses the session from now on
      security: *signedIn
      responses: {"200": {$ref: "#/components/responses/Health"}, default: *problem}
  /v1/session/ticket:
    post:
      summary: A ticket for a plain link
      description: For a minute, a GET of that address with the added parameter ticket needs no Authorization header. It has the caller's role.
      security: *signedIn
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [address], properties: {address: {type: string, example: "/v1/report?name=report.csv"}}}}}
      responses:
        "200": {description: The ticket, content: {application/json: {schema: {type: object, properties: {ticket: {type: string}}}}}}
        default: *problem
  /v1/status:
    get:
      summary: sluice status
      security: *readers
      responses:
        "200": {description: The service, content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
        default: *problem
  /v1/cluster:
    get:
      summary: sluice cluster status. The node answers by itself, also while there is no leader
      security: *readers
      responses: &clusterAnswer
        "200": {description: The cluster as this node sees it, content: {application/json: {schema: {$ref: "#/components/schemas/Cluster"}}}}
        default: *problem
  /v1/cluster/step-down:
    post: {summary: sluice cluster step-down. It answers once another node leads, responses: *clusterAnswer}
  /v1/cluster/forget:
    post:
      summary: sluice cluster forget
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [node], properties: {node: {type: string}}}}}}
      responses: *clusterAnswer
  /v1/cluster/peer:
    post:
      summary: Only for the cluster's own nodes, which send its secret. Its bodies are not part of this API
      responses: {"200": {description: The leader's reply}, default: *problem}
  /v1/batches:
    get:
      summary: sluice batch list
      security: &readersAndSenders [{token: []}, {readToken: []}, {senderToken: []}]
      parameters:
        - &last {name: last, in: query, description: "Return only this many of the latest", schema: &count {type: integer}}
        - &offset {name: offset, in: query, description: "Skip this many of the latest", schema: *count}
        - {name: counts, in: query, description: "Also count the matches, and all batches by status", schema: {type: boolean}}
        - {name: find, in: query, description: "Words that must all be in the id, profile, sender, date or file name", schema: {type: string}}
        - {name: status, in: query, description: "Comma-separated. Any of held, delivering, done, failed, undone and discarded", schema: {type: string}}
        - {name: profile, in: query, schema: {type: string}}
        - {name: sender, in: query, schema: {type: string}}
        - {name: from, in: query, schema: {type: string, format: date}}
        - {name: to, in: query, schema: {type: string, format: date}}
      responses:
        "200":
          description: In the order of their commits, and without their roll-ups
          content:
            application/json:
              schema:
                type: object
                properties:
                  batches: {type: array, items: &receipt {$ref: "#/components/schemas/Receipt"}}
                  counts: {$ref: "#/components/schemas/BatchCounts"}
        default: *problem
    post:
      summary: sluice run
      security: &senders [{token: []}, {senderToken: []}]
      description: Answers once the batch is recorded, and delivers it in the background. Sending the same batch again returns its first receipt.
      parameters:
        - &name {name: name, in: query, description: "A file name, whose extension sets the format. The server opens no file with this name", schema: &text {type: string}}
        - &profile {name: profile, in: query, description: "Required if several profiles are configured", schema: *text}
        - &sender {name: sender, in: query, schema: *text}
        - &upload {name: upload, in: query, description: "The answer of POST /v1/uploads, in place of a body. It is dropped once its batch is recorded", schema: *text}
        - &rename {name: rename, in: query, description: "A JSON object of old and new column names. If it is given, the sender's remembered mapping does not apply", schema: *text}
        - &batch {name: batch, in: query, description: "The batch's id. The default is derived from the content", schema: *text}
        - &date {name: date, in: query, schema: &day {type: string, format: date}}
        - &replace {name: replace, in: query, description: "Replace the batch if there is one, and else record a new one with a warning", schema: &flag {type: boolean}}
        - &contacts {name: contacts, in: query, description: "What becomes of the old version's contacts", schema: {type: string, enum: [free, keep]}}
        - &dryRun {name: dry_run, in: query, schema: *flag}
        - &toSink {name: sink, in: query, description: "The name of a configured sink, in place of the profile's targets", schema: *text}
        - &toTable {name: table, in: query, schema: *text}
        - &toRows {name: rows, in: query, description: "Which rows the sink or out gets", schema: {type: string, enum: [all, ok, failed]}}
        - &out {name: out, in: query, description: "With dry_run, a file name. The answer is then the tagged rows in that format", schema: *text}
        - &expectRows {name: expect_rows, in: query, description: "The list is refused unless it has this many rows", schema: *count}
        - &sha256 {name: sha256, in: query, description: "The batch is refused unless the file has this SHA-256", schema: *text}
        - &country {name: country, in: query, schema: *text}
        - &phoneColumn {name: phone_column, in: query, schema: *text}
        - &encoding {name: encoding, in: query, schema: *text}
        - &delimiter {name: delimiter, in: query, schema: *text}
        - &format {name: format, in: query, description: "Overrides the extension of name", schema: *text}
        - &lineEnd {name: line_end, in: query, schema: *text}
        - &escape {name: escape, in: query, schema: *text}
        - &sheet {name: sheet, in: query, schema: *text}
        - &columns {name: columns, in: query, description: "Comma-separated column names, for a file without a header", schema: *text}
        - &dateOrder {name: date_order, in: query, schema: {type: string, enum: [dmy, mdy, ymd]}}
        - &nullText {name: "null", in: query, description: "A further text that stands for null in CSV and Hive text", schema: *text}
        - &int96 {name: int96, in: query, description: "What Parquet's INT96 times mean", schema: {type: string, enum: [utc, local]}}
        - &outFormat {name: out_format, in: query, description: "Overrides the extension of the output's name", schema: *text}
        - &outEncoding {name: out_encoding, in: query, schema: *text}
        - &outDelimiter {name: out_delimiter, in: query, schema: *text}
        - &outLineEnd {name: out_line_end, in: query, schema: *text}
        - &raw {name: raw, in: query, description: "Do not escape formulas in CSV", schema: *flag}
      requestBody: &listBody
        description: The file, or a form whose files are the parts of one batch. With upload, there is none
        content:
          application/octet-stream: &bytes {schema: &binary {type: string, format: binary}}
          multipart/form-data: {schema: {type: object, properties: {file: {type: array, items: *binary}}}}
      responses: &submitAnswer
        "200":
          description: The receipt or, with out, the rows
          headers: {Sluice-Receipt: {description: "With out, the receipt, percent-encoded, and without the groups of its roll-up", schema: *text}}
          content: {application/json: {schema: *receipt}, application/octet-stream: *bytes}
        default: *problem
  /v1/batches/{id}:
    get:
      summary: sluice batch show
      security: *readersAndSenders
      parameters: [&id {name: id, in: path, required: true, schema: *text}]
      responses: &receiptAnswer
        "200": {description: The receipt, content: {application/json: {schema: *receipt}}}
        default: *problem
  /v1/batches/{id}/replace:
    post:
      summary: sluice batch replace
      security: *senders
      description: The batch must exist, and the list must have rows. The profile, the sender and the date stay, unless they are given. A dry run's receipt has the difference.
      parameters:
        [*id, *name, *upload, *profile, *sender, *rename, *date, *contacts, *dryRun, *toSink, *toTable, *toRows, *out, *expectRows, *sha256,
         *country, *phoneColumn, *encoding, *delimiter, *format, *lineEnd, *escape, *sheet, *columns, *dateOrder, *nullText, *int96,
         *outFormat, *outEncoding, *outDelimiter, *outLineEnd, *raw]
      requestBody: *listBody
      responses: *submitAnswer
  /v1/uploads:
    post:
      summary: Keep a list in the spool, so that a preview, a dry run and its batch need only one transfer
      security: *senders
      description: A caller has one upload at most. It goes after 15 minutes without use, at an erasure, and at a restart or a change of leader. The code no_such_upload then asks for it again.
      parameters: [*name]
      requestBody: *listBody
      responses:
        "200": {description: Its id, content: {application/json: {schema: {type: object, properties: {upload: *text}}}}}
        default: *problem
  /v1/preview:
    post:
      summary: The first rows of a list as an audit would read them, and the columns that the profile looks for
      security: *senders
      parameters: [*name, *upload, *profile, *sender, *rename, *country, *phoneColumn, *encoding, *delimiter, *format, *lineEnd, *escape, *sheet, *columns, *dateOrder, *nullText, *int96]
      requestBody: *listBody
      responses:
        "200": {description: "The preview, also of a list that would be refused", content: {application/json: {schema: {$ref: "#/components/schemas/Preview"}}}}
        default: *problem
  /v1/mappings:
    get:
      summary: sluice mapping list
      security: *senders
      parameters: [*sender]
      responses:
        "200":
          description: By profile and sender
          content: {application/json: {schema: {type: object, properties: {mappings: {type: array, items: &mapping {$ref: "#/components/schemas/Mapping"}}}}}}
        default: *problem
    post:
      summary: Remember a sheet and columns for a sender's later lists, however they arrive
      security: *senders
      parameters: [*profile, *sender]
      requestBody: {required: true, description: "Its profile, sender, who and time are ignored", content: {application/json: {schema: *mapping}}}
      responses: &mappingAnswer
        "200": {description: The mapping, content: {application/json: {schema: *mapping}}}
        default: *problem
  /v1/mappings/forget:
    post:
      summary: sluice mapping forget
      security: *senders
      parameters: [*profile, *sender]
      responses: *mappingAnswer
  /v1/batches/{id}/wait:
    get:
      summary: Wait until the batch has no running work or the time has passed, and return its receipt
      security: *readersAndSenders
      parameters: [*id, {name: for, in: query, description: "The longest time to wait, such as 30s", schema: *text}]
      responses:
        "200": {description: The receipt and whether work is still running, content: {application/json: {schema: {$ref: "#/components/schemas/Standing"}}}}
        default: *problem
  /v1/batches/{id}/rows:
    get:
      summary: sluice batch export. A sender gets only failed rows
      security: *senders
      description: With `language`, the file is for people. It is CSV, TSV or xlsx, and each row starts with its number in the submitted file and its reasons.
      parameters: [*id, *name, &language {name: language, in: query, description: "The language of a file for people: en or zh", schema: *text},
        {name: rows, in: query, schema: {type: string, enum: [all, ok, failed, unsampled, refused]}}, *outFormat, *outEncoding, *outDelimiter, *outLineEnd, *raw]
      responses: &fileAnswer
        "200": {description: "The file, as CSV unless name says otherwise", content: {application/octet-stream: *bytes}}
        default: *problem
  /v1/batches/{id}/page:
    get:
      summary: Some rows as text. Numbers are masked for the read-only token
      security: *readersAndSenders
      parameters:
        - *id
        - {name: rows, in: query, schema: {type: string, enum: [failed, ok, unsampled, all], default: failed}}
        - {name: after, in: query, description: "The number of the last row of the previous page", schema: *count}
        - {name: limit, in: query, schema: {type: integer, default: 50, maximum: 500}}
      responses:
        "200": {description: The page, content: {application/json: {schema: {$ref: "#/components/schemas/Page"}}}}
        default: *problem
  /v1/batches/{id}/rules:
    get:
      summary: sluice batch rules
      parameters: [*id]
      responses:
        "200":
          description: The profile as it was at the audit
          content: {application/json: {schema: {type: object, properties: {batch: *text, rules_version: *text, profile: {type: object}}}}}
        default: *problem
  /v1/batches/{id}/approve:
    post: {summary: sluice batch approve, parameters: [*id, *date, *contacts], responses: *receiptAnswer}
  /v1/batches/{id}/undo:
    post: {summary: sluice batch undo, parameters: [*id, *contacts], responses: *receiptAnswer}
  /v1/batches/{id}/deliver:
    post: {summary: sluice batch deliver, parameters: [*id, {name: again, in: query, description: Remove its rows from the targets and load them again, schema: {type: boolean}}], responses: *receiptAnswer}
  /v1/batches/{id}/top-up:
    post:
      summary: sluice batch top-up
      description: Answers 422 if it would draw nobody. With dry_run, the receipt shows what it would draw.
      parameters: [*id, {name: batch, in: query, description: "The new batch's id. With it, a second call is a replay", schema: *text}, *date, *dryRun]
      responses: *receiptAnswer
  /v1/quota:
    get:
      summary: sluice quota
      security: *readers
      parameters: &period [*profile, {name: date, in: query, description: "Any day of the period. The default is today", schema: *day}]
      responses:
        "200":
          description: One for each profile with sample.per
          content: {application/json: {schema: {type: object, properties: {quotas: {type: array, items: {$ref: "#/components/schemas/Quota"}}}}}}
        default: *problem
  /v1/expected:
    get:
      summary: sluice expected
      security: *readers
      parameters: *period
      responses:
        "200":
          description: One for each sender that a profile expects
          content: {application/json: {schema: {type: object, properties: {expected: &expected {type: array, items: {$ref: "#/components/schemas/ExpectedList"}}}}}}
        default: *problem
  /v1/sinks:
    get:
      summary: sluice sink list
      security: *readers
      responses:
        "200":
          description: The sinks, sorted by name
          content: {application/json: {schema: {type: object, properties: {sinks: {type: array, items: &sink {$ref: "#/components/schemas/SinkStatus"}}}}}}
        default: *problem
  /v1/pending:
    get:
      summary: The withdrawals, erasures and removals that a target has not confirmed
      security: [{token: []}, {readToken: []}, {careToken: []}]
      parameters: [{name: wait, in: query, description: First wait while any of them makes progress., schema: *flag}]
      responses:
        "200": {description: What is pending, content: {application/json: {schema: {type: object, properties: {pending: {$ref: "#/components/schemas/Status/properties/pending_changes"}}}}}}
        default: *problem
  /v1/sinks/history:
    get:
      summary: A sink's last 900 seconds of work, since the service started
      security: *readers
      parameters: [{name: sink, in: query, required: true, schema: *text}]
      responses:
        "200":
          description: The samples, oldest first
          content: {application/json: {schema: {type: object, properties: {samples: {type: array, items: {$ref: "#/components/schemas/Sample"}}}}}}
        default: *problem
  /v1/sinks/pause:
    post:
      summary: sluice sink pause
      requestBody: &order {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/SinkOrder"}}}}
      responses: &sinkAnswer
        "200": {description: The sink, content: {application/json: {schema: *sink}}}
        default: *problem
  /v1/sinks/resume:
    post: {summary: sluice sink resume, requestBody: *order, responses: *sinkAnswer}
  /v1/sinks/rate:
    post: {summary: "sluice sink rate. Without rows_per_second, the configured rate applies again", requestBody: *order, responses: *sinkAnswer}
  /v1/sinks/ddl:
    post:
      summary: sluice sink ddl
      requestBody: &choice {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/TargetChoice"}}}}
      responses: &targetAnswer
        "200":
          description: One report for each target
          content: {application/json: {schema: {type: object, properties: {targets: {type: array, items: {$ref: "#/components/schemas/TargetReport"}}}}}}
        default: *problem
  /v1/sinks/check:
    post: {summary: sluice sink check, requestBody: *choice, responses: *targetAnswer}
  /v1/dnd:
    get: {summary: sluice dnd export, parameters: [*name, *outFormat, *outEncoding, *outDelimiter, *outLineEnd, *raw], responses: *fileAnswer}
  /v1/dnd/add:
    post:
      summary: sluice dnd add
      security: &care [{token: []}, {careToken: []}]
      parameters: &reading [*country, *phoneColumn, *format, *encoding, *delimiter, *lineEnd, *escape, *sheet, *columns, *dateOrder, *nullText, *int96]
      requestBody: &numbers {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/DNDRequest"}}}}
      responses: &tallyAnswer
        "200": {description: What became of the entries, content: {application/json: {schema: {$ref: "#/components/schemas/Tally"}}}}
        default: *problem
  /v1/dnd/remove:
    post: {summary: sluice dnd remove, parameters: *reading, requestBody: *numbers, responses: *tallyAnswer}
  /v1/dnd/shorten:
    post: {summary: "sluice dnd shorten. until is the new last day", parameters: *reading, requestBody: *numbers, responses: *tallyAnswer}
  /v1/dnd/import:
    post:
      summary: sluice dnd import
      parameters:
        [*name, *expectRows, {name: reason, in: query, schema: *text}, {name: until, in: query, schema: *day}, *dryRun, &noWithdraw {name: no_withdraw, in: query, schema: *flag},
         {name: when, in: query, description: "Only these rows, as in opt_out=Y,yes", schema: *text},
         {name: until_column, in: query, schema: *text}, {name: reason_column, in: query, schema: *text}, {name: area_column, in: query, schema: *text},
         {name: ignore_columns, in: query, description: Comma-separated, schema: *text},
         {name: source, in: query, schema: *text}, {name: sync, in: query, description: "The file is the source's whole list", schema: *flag},
         {name: confirm, in: query, description: "Let a sync end over a fifth of the source's list, or end any of it although the file has problems", schema: *flag},
         *country, *phoneColumn, *format, *encoding, *delimiter, *lineEnd, *escape, *sheet, *columns, *dateOrder, *nullText, *int96]
      requestBody: &list {required: true, content: {application/octet-stream: *bytes}}
      responses: *tallyAnswer
  /v1/dnd/undo:
    post:
      summary: sluice dnd undo
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [import], properties: {import: *text, reason: *text, dry_run: *flag, no_withdraw: *flag}}}}
      responses: *tallyAnswer
  /v1/history/import:
    post:
      summary: sluice history import
      parameters:
        [*name, *expectRows, *profile, *sender, *batch, *date, &dateColumn {name: date_column, in: query, schema: *text}, *replace, *contacts, *dryRun,
         *country, *phoneColumn, *format, *encoding, *delimiter, *lineEnd, *escape, *sheet, *columns, *dateOrder, *nullText, *int96]
      requestBody: *list
      responses: *tallyAnswer
  /v1/results/import:
    post:
      summary: sluice results import
      parameters:
        [*name, *expectRows, {name: batch, in: query, description: "Without it, each entry goes to the batch that last released its number by the day of the call", schema: *text},
         *profile, {name: outcome_column, in: query, required: true, schema: *text}, *date, *dateColumn, *dryRun, *noWithdraw,
         *country, *phoneColumn, *format, *encoding, *delimiter, *lineEnd, *escape, *sheet, *columns, *dateOrder, *nullText, *int96]
      requestBody: *list
      responses: *tallyAnswer
  /v1/apply:
    post:
      summary: sluice apply
      description: >-
        Answers once the diff is applied, and stops if the caller disconnects. The same request then resumes it.
        Meanwhile /v1/sinks shows its progress. Check the answer's status. A cluster refuses this request.
      parameters:
        [*name, *expectRows, {name: sink, in: query, required: true, description: "The name of a configured sink", schema: *text},
         {name: table, in: query, required: true, schema: *text}, {name: key, in: query, required: true, description: Comma-separated, schema: *text},
         {name: change_column, in: query, schema: {type: string, default: change}},
         {name: raw, in: query, description: "The CSV was written without escaping formulas", schema: *flag},
         {name: again, in: query, description: "Apply it although the table has had it before", schema: *flag},
         {name: abandon, in: query, description: "Give up another diff that is only partly applied", schema: *flag},
         *country, *phoneColumn, *format, *encoding, *delimiter, *lineEnd, *escape, *sheet, *columns, *dateOrder, *nullText, *int96]
      requestBody: *list
      responses:
        "200": {description: What has become of the diff, content: {application/json: {schema: {$ref: "#/components/schemas/Applied"}}}}
        default: *problem
  /v1/explain:
    get:
      summary: sluice explain
      security: *care
      parameters:
        [{name: number, in: query, schema: *text}, {name: person, in: query, description: "A customer's id, in place of a number", schema: *text},
         *profile, {name: quick, in: query, description: "Read only the batches that released it", schema: *flag},
         *country, *phoneColumn, *format, *encoding, *delimiter, *lineEnd, *escape, *sheet, *columns, *dateOrder, *nullText, *int96]
      responses:
        "200": {description: All that is known about the number, content: {application/json: {schema: {$ref: "#/components/schemas/Explanation"}}}}
        default: *problem
  /v1/erase:
    post:
      summary: sluice erase
      description: Answers once the person's data is gone from the state folder, and the targets have deleted it or have stalled. pending lists those that have not.
      parameters: *reading
      requestBody: {required: true, content: {application/json: {schema: {type: object, description: One of the two, properties: {number: *text, person: *text}}}}}
      responses:
        "200": {description: What was erased, content: {application/json: {schema: {$ref: "#/components/schemas/Erasure"}}}}
        default: *problem
  /v1/report:
    get:
      summary: sluice report
      security: *readers
      parameters:
        - &reportBy {name: by, in: query, description: "Comma-separated. Any of batch, profile, sender, date, month, and the columns of report.by", schema: {type: string, default: profile}}
        - &from {name: from, in: query, schema: *day}
        - &to {name: to, in: query, schema: *day}
        - &profiles {name: profile, in: query, description: "Comma-separated profile names", schema: *text}
        - &batches {name: batch, in: query, description: "Comma-separated batch ids", schema: *text}
        - &tableName {name: name, in: query, description: "A file name. The answer is then a table in that format", schema: *text}
        - *outFormat
        - *outEncoding
        - *outDelimiter
        - *outLineEnd
        - *raw
      responses:
        "200": {description: The report, content: {application/json: {schema: &report {$ref: "#/components/schemas/Report"}}, application/octet-stream: *bytes}}
        default: *problem
  /v1/report/table:
    get:
      summary: A report as the console shows it, with its rates and its total
      security: *readers
      parameters: [*reportBy, *from, *to, *profiles, *batches, {name: limit, in: query, description: "The most groups in a JSON answer", schema: *count},
        *tableName, *language, *outFormat, *outEncoding, *outDelimiter, *outLineEnd, *raw]
      responses:
        "200": {description: The table, content: {application/json: {schema: {$ref: "#/components/schemas/ReportTable"}}, application/octet-stream: *bytes}}
        default: *problem
  /v1/log:
    get:
      summary: sluice log
      description: A user's change is logged under user:NAME@ADDRESS. With a shared token, it is the name in the Sluice-Actor header, if any, and http@ADDRESS.
      security: *readers
      parameters:
        - *last
        - *offset
        - {name: number, in: query, description: "Only the changes of this number. A caller who may not see numbers is refused", schema: *text}
        - {name: person, in: query, description: "The same for a customer's id", schema: *text}
        - {name: country, in: query, description: "The country of a number without a country code", schema: *text}
        - {name: find, in: query, description: "Words that must all be in the part of a line that the caller may see", schema: *text}
        - {name: action, in: query, description: "Such as `dnd add`, or `discard` for the undo of a held batch", schema: *text}
        - {name: from, in: query, description: "The first day, or a time in the form of RFC 3339", schema: *text}
        - {name: to, in: query, description: "The last day, or a time", schema: *text}
        - *tableName
        - *language
        - *outFormat
        - *outEncoding
        - *outDelimiter
        - *outLineEnd
        - *raw
      responses:
        "200":
          description: The changes, newest first
          content:
            application/json: {schema: {type: object, properties: {changes: {type: array, items: {$ref: "#/components/schemas/Change"}}, more: *flag}}}
            application/octet-stream: *bytes
        default: *problem
  /v1/backup:
    get:
      summary: sluice backup
      responses: {"200": {description: A zip file, content: {application/octet-stream: *bytes}}, default: *problem}
  /v1/verify:
    post:
      summary: sluice verify
      parameters: [{name: no_targets, in: query, schema: *flag}]
      responses:
        "200": {description: What was found, content: {application/json: {schema: {$ref: "#/components/schemas/Verification"}}}}
        default: *problem
  /v1/recover:
    post:
      summary: sluice recover
      parameters: [{name: accept_loss, in: query, schema: *flag}]
      responses:
        "200": {description: What was read back after a restore, content: {application/json: {schema: {$ref: "#/components/schemas/Recovery"}}}}
        default: *problem
  /v1/purge:
    post:
      summary: sluice purge
      parameters: [*dryRun]
      responses:
        "200": {description: What was removed, content: {application/json: {schema: {$ref: "#/components/schemas/Purge"}}}}
        default: *problem
components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: "The role operator: such a user's token, or http.token"}
    readToken: {type: http, scheme: bearer, description: "The role viewer: such a user's token, or http.read_token"}
    senderToken: {type: http, scheme: bearer, description: "The role sender. Answers cover only that sender's batches"}
    careToken: {type: http, scheme: bearer, description: The role care}
  responses:
    Health: {description: Yes or no, content: {application/json: {schema: {type: object, properties: {ok: *flag}}}}}
    Problem:
      description: >-
        400 a wrong call, 401 and 403 not allowed, 404 no such thing, 422 input refused and nothing recorded, 429 wait for Retry-After, 500 try again.
        If the batch was read, the error also has the fields of its receipt.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  schemas:
    Error:
      type: object
      properties:
        kind: {type: string, enum: [usage, not_found, refused, failed, unavailable]}
        error: {type: string, description: "For a person at the command line. Its wording may change"}
        code: &code {$ref: "#/components/schemas/Code"}
        values: &values {type: object, description: "The code's particulars, by name: texts, numbers and lists of texts"}
    Code:
      type: string
      description: |
        The cause of an error or a warning. Every refusal has one. A later release may add codes and values, and changes none.

        | Code | Values |
        | --- | --- |
        | `ambiguous_cell` | column, row |
        | `ambiguous_column` | columns |
        | `ambiguous_header` |  |
        | `bad_batch_id` | limit |
        | `bad_date` | date |
        | `bad_json` | row |
        | `bad_marker` |  |
        | `bad_quote` | line |
        | `bad_records` |  |
        | `bad_request` |  |
        | `bad_sender` | limit |
        | `batch_empty` |  |
        | `batch_held` | batch |
        | `batch_id_taken` | batch |
        | `batch_undone` | batch |
        | `block_too_large` |  |
        | `cannot_extract` |  |
        | `cell_not_for_format` | column |
        | `cell_too_long` | limit |
        | `character_not_in_encoding` | encoding |
        | `checksum_mismatch` |  |
        | `column_needs_parquet` | column |
        | `columns_differ` | column |
        | `columns_not_in_table` | columns, table |
        | `contacts_choice_needed` | batch, sink |
        | `contacts_freed` | batch |
        | `damaged_file` |  |
        | `date_before_purge` | date, earliest |
        | `date_or_sender_not_kept` | date, sender |
        | `date_too_far` | date, days, today |
        | `dates_swapped` |  |
        | `diff_with_deletions` |  |
        | `empty_file` |  |
        | `encrypted_file` |  |
        | `erased_lately` | date |
        | `file_changed` |  |
        | `folder_incomplete` |  |
        | `foreign_page` |  |
        | `formula_not_calculated` | cell |
        | `history_has_no_rows` | batch |
        | `id_reserved` | batch |
        | `loopback_only` |  |
        | `missing_column` | column, columns |
        | `mixed_parts` |  |
        | `negative_rate` |  |
        | `nested_column` | column |
        | `nested_too_deep` | limit |
        | `no_country` |  |
        | `no_header` | columns |
        | `no_line_end` |  |
        | `no_person_column` |  |
        | `no_phone_column` | columns |
        | `no_quota` | rows, strata |
        | `no_row_chosen` |  |
        | `no_rows` |  |
        | `no_sample` | batch |
        | `no_successor` |  |
        | `no_such_batch` | batch |
        | `no_such_mapping` | profile, sender |
        | `no_such_profile` | profile, profiles |
        | `no_such_sheet` | sheet, sheets |
        | `no_such_upload` |  |
        | `no_usable_entry` |  |
        | `not_a_backup` |  |
        | `not_a_diff` | column, row |
        | `not_a_spreadsheet` |  |
        | `not_a_table` | format |
        | `not_all_opt_outs` |  |
        | `not_allowed` | role |
        | `not_held` | batch |
        | `not_rolled_up` | column, columns |
        | `not_signed_in` | sign_in |
        | `nothing_replaced` | batch |
        | `nothing_to_deliver` | batch |
        | `null_key` | row |
        | `number_ambiguous` | codes, countries |
        | `old_date` | age, days, left |
        | `only_failed_rows` |  |
        | `other_sender` | sender |
        | `password_not_stored` |  |
        | `person_blank` |  |
        | `person_has_many_numbers` | numbers |
        | `pool_empty` | batch |
        | `profile_lacks_setting` | profile, setting |
        | `profile_needed` | profiles |
        | `quota_full` | batch |
        | `rename_clash` | columns, name |
        | `repeated_column` | column, first, second |
        | `repeated_key` | first, second |
        | `replacement_held` | batch |
        | `report_too_long` | limit |
        | `reserved_column` | column |
        | `results_match_nothing` |  |
        | `row_count_mismatch` | announced, rows |
        | `row_too_long` | row |
        | `rows_purged` | batch |
        | `rows_unrouted` | rows |
        | `save_as_xlsx` | format |
        | `search_needs_numbers` |  |
        | `sender_needed` |  |
        | `sender_parameter` | parameter |
        | `several_sheets` | sheets |
        | `submitted_differently` | batch |
        | `table_needs_columns` | columns, table |
        | `target_misfit` | sink, table |
        | `target_unusable` | sink, table |
        | `timezone_needed` | columns, table |
        | `too_many_bytes` | limit |
        | `too_many_columns` | limit |
        | `too_many_folders` | limit |
        | `too_many_groupings` | limit |
        | `too_many_parts` | limit |
        | `too_many_passwords` | seconds |
        | `too_many_rows` | limit |
        | `too_many_rows_for_excel` | limit, rows |
        | `too_many_trials` | seconds |
        | `top_up_not_replaceable` | batch |
        | `unknown_compression` |  |
        | `unknown_extension` | file |
        | `unknown_language` |  |
        | `unknown_outcomes` |  |
        | `unknown_status` |  |
        | `unmarked_utf16` |  |
        | `unpack_first` |  |
        | `unreadable_column` | column |
        | `unsupported_format` | format |
        | `until_missing` |  |
        | `until_passed` | date |
        | `unusable_number` | fault, number |
        | `value_too_long_for_folder` | column |
        | `wrong_cell_count` | cells, columns, line |
        | `wrong_column_type` |  |
        | `wrong_encoding` | encoding, line |
        | `wrong_extension` | format |
        | `wrong_password` |  |
        | `wrong_token` |  |
        | `zip_of_several` | files |
    Owner:
      type: object
      properties: {serving: *flag, read_only: *flag, profiles: &texts {type: array, items: *text}, may: *texts, role: *text, user: *text, sender: *text, config: *text, has_sinks: *flag, clustered: *flag}
    Cluster:
      type: object
      properties:
        name: *text
        node: {type: string, description: The node that answers}
        leader: {type: string, description: Empty while there is none}
        leader_changes: {type: integer, description: Since this node started}
        snapshot: {type: string, description: When the newest snapshot was taken}
        nodes:
          type: array
          items:
            type: object
            properties:
              node: *text
              address: *text
              roles: *texts
              live: *flag
              lag: {type: integer, description: Changes that another node has and this one lacks}
              sinks: {type: array, items: *text, description: The sinks that it loads}
              problem: *text
    Status:
      type: object
      properties:
        ready: *flag
        problem: *text
        listen: *text
        kafka: {type: object, properties: {connected: *flag, error: *text, warning: *text, paused: *flag, spool_bytes: *count, lag: *count, rejected: *count}}
        pending: &inputs {type: array, items: {type: object, properties: {via: *text, name: *text, bytes: *count, waiting: *text, code: *code, values: *values}}}
        attention: {<<: *inputs, description: "The inbox's inputs that are held or refused, and parts that came after their folder was taken"}
        held: {type: array, items: {type: object, properties: {batch: *text, profile: *text, sender: *text, since: *text, reason: *text}}}
        expected: *expected
        unsent_notifications: *count
        pending_changes: &pendingChanges
          type: array
          description: The withdrawals, erasures and removals that a target has not confirmed. With the status scrubbing, table names a cluster's node, store or changelog.
          items:
            type: object
            properties:
              {sink: *text, table: *text, batch: *text, kind: {type: string, enum: [withdrawal, erasure, restoration, removal]},
               rows: *count, reason: *text, status: *text, since: *text, hidden: *flag}
        pending_rows: *count
        pending_seconds: *count
        awaits_recovery: *flag
    Receipt:
      type: object
      properties:
        batch: *text
        profile: *text
        sender: *text
        date: *text
        status: {type: string, description: "held, delivering, done, failed, undone, refused or dry-run"}
        replayed: *flag
        rows: *count
        ok: *count
        tags: {type: object, additionalProperties: *count}
        sample:
          type: array
          items:
            type: object
            properties:
              {stratum: &values {type: object, additionalProperties: *text}, eligible: *count, drawn: *count, shortfall: *count,
               earlier: *count, no_quota: *flag, given_back: *count, reached: *count, key: *text}
        sample_by: *texts
        top_up_of: *text
        outcomes: &outcomes {type: object, properties: {contacted: *count, free: *count, invalid: *count, dnd: *count, contact_rate: {type: number}}}
        unrouted: *count
        report: *report
        withdrawn: *count
        erased: *count
        rejected: *count
        pending: *pendingChanges
        unrecovered: *flag
        warnings: *texts
        coded_warnings: {type: array, description: Those of warnings that have a code, items: {type: object, properties: {text: *text, code: *code, values: *values}}}
        difference:
          type: object
          description: For a dry run that would replace a batch, the numbers that only the version in force releases, that both do, and that only the new one does
          properties: {leave: *count, stay: *count, join: *count}
        contacts: *count
        dnd_entries: *count
        deliveries:
          type: array
          items:
            type: object
            properties: &delivery
              {sink: *text, table: *text, lane: *text, loaded: *count, refused: *count, skipped: *count, rows: *count, status: *text, load: *text, error: *text,
               refused_all: *flag, amending: *flag, removed: *count, rows_per_second: *count, seconds_left: *count, waiting: *text}
        rules_version: *text
        replacement: *flag
        held_replacement: *receipt
        approved: *flag
        discarded: {type: boolean, description: "It was undone while it was held"}
        purged: *flag
        history: *flag
        file: *text
        sha256: *text
        committed: &time {type: string, format: date-time}
        error: *text
        code: *code
        values: *values
    Quota:
      type: object
      properties:
        profile: *text
        per: {type: string, enum: [day, week, month, quarter]}
        from: *day
        to: *day
        by: *texts
        strata:
          type: array
          items: &quotaLine
            type: object
            properties:
              {stratum: *values, wanted: *count, drawn: *count, given_back: *count, reached: *count, open: *count, pool: *count,
               pools: {type: array, items: {type: object, properties: {batch: *text, rows: *count}}}}
        total: *quotaLine
        warnings: *texts
    ExpectedList:
      type: object
      properties:
        {profile: *text, sender: *text, state: {type: string, enum: [in, held, refused, awaited, late]}, from: *day, to: *day, due: *time,
         late: {type: boolean, description: "It is overdue, also if it is held or refused"}, batches: *texts, arrived: *time, reason: *text, code: *code, values: *values}
    Preview:
      type: object
      properties:
        sheet: *text
        sheets: *texts
        is_text: *flag
        columns: {<<: *texts, description: The names in the file}
        names: {<<: *texts, description: The names after renaming}
        headerless: {type: boolean, description: "The file has no names, so a batch needs the parameter columns"}
        rows: {type: array, items: {type: object, properties: {source_row: *count, cells: {type: array, items: {type: string, nullable: true}}}}}
        wanted:
          type: array
          items:
            type: object
            properties:
              name: *text
              role: {type: string, enum: [phone, province, area_code, rule, target], description: "target is a column of the profile's last batch that this list lacks"}
              column: {type: integer, description: "The position, from 0, of the column that has this name or a usual one for the role, or else -1"}
        remembered: *flag
        refusal: {$ref: "#/components/schemas/Error"}
    Mapping:
      type: object
      properties:
        profile: *text
        sender: *text
        sheet: {type: string, description: It is read in each workbook that has it}
        columns: {<<: *texts, description: The names for a file without a header}
        rename: {type: object, additionalProperties: *text}
        phone_column: {type: string, description: Its name after rename}
        who: *text
        time: *time
    Standing:
      type: object
      properties: {receipt: *receipt, busy: *flag}
    SinkStatus:
      type: object
      properties:
        name: *text
        url: *text
        rows_per_second: *count
        rate_set: *flag
        paused: *flag
        paused_until: *time
        health: {type: number}
        reading:
          type: object
          description: What the health probe sees, while it runs. A figure at rest is from the load's pauses
          properties:
            others: {type: string, enum: [none, active, unknown]}
            sessions: {type: number}
            sessions_at_rest: {type: number}
            probe_ms: {type: number}
            probe_ms_at_rest: {type: number}
            slowdown: {type: number, description: "The estimated p99 latency of the others' work, as a multiple of their usual one"}
            bound: {type: number}
            chunk_ms: {type: number}
        deliveries: {type: array, items: {type: object, properties: {<<: *delivery, batch: *text}}}
        refused:
          type: array
          description: The deliveries of which it has refused rows, newest first, among the last week's latest 20 batches with such rows
          items: {type: object, properties: {<<: *delivery, batch: *text}}
        diffs:
          type: array
          description: Those that are being applied
          items: {type: object, properties: &diffProgress {file: *text, table: *text, rows: *count, applied: *count, refused: *count, rows_per_second: *count, waiting: *text}}
    Applied:
      type: object
      properties:
        <<: *diffProgress
        sink: *text
        status: {type: string, enum: [done, incomplete, undecided], description: "incomplete: rows were refused. undecided: nothing was written"}
        message: {type: string, description: "The cause and the next step, unless the status is done"}
        inserts: *count
        updates: *count
        deletes: *count
        replayed: *flag
        refusals: {type: array, description: "Up to 1,000 of the rows that this request found refused", items: {type: object, properties: {row: *count, reason: *text}}}
    SinkOrder:
      type: object
      required: [sink]
      properties: {sink: *text, for: *text, rows_per_second: *count}
    TargetChoice:
      type: object
      properties:
        profile: *text
        sink: *text
        table: *text
        trial: {type: boolean, description: "For a check: also load, withdraw, extract and remove invented rows, in a scratch table"}
        columns:
          type: array
          description: The columns, as from sluice sink ddl --like. The default is the columns of the profile's last batch
          items:
            type: object
            properties:
              name: *text
              type: {type: object, properties: {kind: *count, bits: *count, precision: *count, scale: *count, max_chars: *count, national: *flag}}
    TargetReport:
      type: object
      properties:
        sink: *text
        table: *text
        columns_known: *flag
        statements: {type: array, items: *text}
        findings: {type: array, items: {type: object, properties: {check: *text, result: *text, detail: *text}}}
    DNDRequest:
      type: object
      properties: {numbers: {type: array, items: *text}, person: *text, reason: *text, until: *day, dry_run: *flag, no_withdraw: *flag}
    Tally:
      type: object
      properties:
        import: *text
        new: *count
        extended: *count
        removed: *count
        shortened: *count
        listed_longer: {type: integer, description: "The added numbers that had a later last day already, which stands"}
        listed_until: {type: string, description: "The latest of those days. Absent if one of them has no end"}
        ended: *count
        not_ended: *count
        kept: *count
        restored: *count
        contacted: *count
        freed: *count
        invalid: *count
        results: {type: array, items: {type: object, properties: {batch: *text, contacted: *count, freed: *count, invalid: *count}}}
        person_numbers: *texts
        warnings: *texts
        withdrawn: *count
        batches: *texts
        left_in_targets: *count
        pending: *pendingChanges
        unreachable: *texts
        known: *count
        unusable: *count
        skipped: *count
        expired: *count
        phone_columns: *texts
        unused_columns: *texts
        problems: {type: array, items: {type: object, properties: {row: *count, value: *text, fault: *text}}}
        undecided: *flag
        needs_confirm: *flag
        already_undone: *flag
        needs_date_order: *flag
        dry_run: *flag
        dnd_entries: *count
        receipt: *receipt
    Explanation:
      type: object
      properties:
        number: *text
        person: *text
        today: *day
        dnd: &entry {type: object, nullable: true, properties: {removed: *flag, reason: *text, until: *day, time: *time, by: *text, import: *text, source: *text, undo: *flag}}
        dnd_changes: {type: array, items: *entry}
        erased: *flag
        pending: *pendingChanges
        listed_by: {type: array, items: *entry}
        contacts: {type: array, items: {type: object, properties: {batch: *text, profile: *text, date: *day, outcome: {type: string, enum: [reached, unreached, invalid]}}}}
        free: {type: array, items: {type: object, properties: {profile: *text, date: {type: string, nullable: true}}}}
        rows:
          type: array
          items:
            type: object
            properties:
              {batch: *text, profile: *text, date: *day, status: *text, row: *count,
               source_row: &sourceRow {type: integer, description: "The row in the sheet, or the line in the text file, that was submitted. If that is not known, it equals row"},
               phone: *text, ok: *flag, tags: *texts, rules_version: *text,
               pending: *flag, left_in_targets: *flag, in_cell: *flag, refusals: {type: array, items: {type: object, properties: {sink: *text, table: *text, reason: *text}}},
               causes: {type: array, items: {type: object, properties: {tag: *text, text: *text, batch: *text, date: *day, row: *count, source_row: *sourceRow, dnd: *entry}}}}
        omitted_rows: {type: integer, description: "How many more rows have the number. rows has up to 100 of one batch, and 1,000 in all. Absent if none is left out"}
        complete: *flag
        unread: *texts
    Page:
      type: object
      properties:
        columns: *texts
        rows: {type: array, items: {type: object, properties: {row: *count, source_row: *sourceRow, cells: {type: array, items: {type: string, nullable: true}}}}}
        more: *flag
        masked: *flag
    Report:
      type: object
      description: A receipt has a report only if its profile groups by a column, or has a metric
      properties:
        by: *texts
        tags: *texts
        metrics: *texts
        groups:
          type: array
          items: &group
            type: object
            properties:
              values: {type: object, additionalProperties: *text}
              batches: *count
              rows: *count
              ok: *count
              tags: {type: object, additionalProperties: *count}
              metrics: {type: object, additionalProperties: {type: number, nullable: true}}
              estimated: {<<: *texts, description: "The distinct metrics that span several batches, and so are within 2%"}
              outcomes: *outcomes
        total: *group
        dimensions: *texts
    Sample:
      type: object
      properties: {time: *time, rows: *count, refused: *count, probe_ms: {type: number}, commit_ms: {type: number}}
    ReportTable:
      type: object
      description: Each cell is text. A figure that does not exist is empty, and an estimate starts with ≈
      properties:
        columns: {type: array, items: {type: object, properties: {kind: {type: string, enum: [dimension, column, outcomes, metric, tag]}, name: *text}}}
        rows: {type: array, items: *texts}
        total: *texts
        groups: *count
        dimensions: *texts
    BatchCounts:
      type: object
      description: Only `matches` depends on the search. `audited`, `rows` and `passed` leave out held and undone batches, and imports of history
      properties: {matches: *count, statuses: {type: object, additionalProperties: *count}, audited: *count, rows: *count, passed: *count, rows_per_second: *count}
    Change:
      type: object
      description: "`subject` is masked. `numbers` and `reason` are only for a caller who may see numbers"
      properties: {seq: *count, time: *time, who: *text, action: *text, subject: *text, detail: *text, discarded: *flag, numbers: *text, reason: *text}
    Erasure:
      type: object
      properties: {number: *text, other_numbers: *texts, rows: *count, contacts: *count, batches: *texts, pending: *pendingChanges, unreachable: *texts, incomplete: *flag}
    Recovery:
      type: object
      properties: {batches: *texts, contacts: *count, opt_outs: *count, missing: *texts, lifted: *flag, held: *texts, pending: *pendingChanges}
    Verification:
      type: object
      properties:
        ok: *flag
        batches: *count
        files: *count
        deliveries: *count
        findings: {type: array, items: {type: object, properties: {result: {type: string, enum: [failed, warning, skipped]}, subject: *text, detail: *text}}}
    Purge:
      type: object
      properties: {batches: *texts, contacts: *count, dry_run: *flag}
