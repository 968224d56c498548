-- Each statement once, but for those in the files of simpler layouts. go test ./sinks -run OracleStatements -update rewrites this.

ALTER SESSION SET NLS_NUMERIC_CHARACTERS = '.,' NLS_CALENDAR = 'GREGORIAN' DDL_LOCK_TIMEOUT = 1;

SELECT SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA'), value, NLS_CHARSET_ID(value) FROM nls_database_parameters WHERE parameter = 'NLS_CHARACTERSET';

SELECT c.column_name, c.data_type, c.data_length, c.data_precision, c.data_scale, c.char_length, c.char_used, c.nullable, c.default_length,
c.column_id, c.owner, c.table_name, p.partitioning_type
FROM all_tab_columns c LEFT JOIN all_part_tables p ON p.owner = c.owner AND p.table_name = c.table_name
WHERE c.owner IN (:1, :2) AND c.table_name IN (:3, :4) ORDER BY c.column_id;

SELECT owner, table_owner, table_name, db_link FROM all_synonyms WHERE owner IN (:1, :2) AND synonym_name IN (:3, :4);

CREATE TABLE "SLUICE"."SLUICE_LEDGER" (
  audit_load VARCHAR2(16 CHAR) NOT NULL,
  table_name VARCHAR2(128 CHAR) NOT NULL,
  audit_batch VARCHAR2(64 CHAR) NOT NULL,
  phase VARCHAR2(16 CHAR) NOT NULL,
  step NUMBER(19) DEFAULT 0 NOT NULL,
  last_row NUMBER(19) DEFAULT 0 NOT NULL,
  loaded_rows NUMBER(19) DEFAULT 0 NOT NULL,
  refused_rows NUMBER(19) DEFAULT 0 NOT NULL,
  skipped_rows NUMBER(19) DEFAULT 0 NOT NULL,
  changed_at TIMESTAMP(6) WITH TIME ZONE DEFAULT CURRENT_TIMESTAMP NOT NULL,
  PRIMARY KEY (audit_load, table_name)
);

CREATE TABLE "SLUICE"."SURVEY" (
  "ID" VARCHAR2(4000 BYTE),
  "UTF8_0" VARCHAR2(4000 BYTE),
  "INT32_1" NUMBER(10),
  "INT64_2" NUMBER(19),
  "UINT64_3" NUMBER(20, 0),
  "FLOAT32_4" BINARY_FLOAT,
  "FLOAT64_5" BINARY_DOUBLE,
  "DECIMAL_6" NUMBER(38, 10),
  "DECIMAL_7" NUMBER(5, 2),
  "BOOL_8" NUMBER(1),
  "BINARY_9" RAW(2000),
  "DATE32_10" DATE,
  "TIMESTAMP_11" TIMESTAMP(6),
  "TIMESTAMP_12" TIMESTAMP(3) WITH TIME ZONE,
  "AUDIT_OK" NUMBER(1),
  "AUDIT_BATCH" VARCHAR2(64 CHAR) NOT NULL,
  "AUDIT_LOAD" VARCHAR2(16 CHAR) NOT NULL,
  "AUDIT_ROW" NUMBER(19) NOT NULL,
  PRIMARY KEY ("AUDIT_LOAD", "AUDIT_ROW")
);

CREATE VIEW "SLUICE"."SURVEY_READY" AS
SELECT * FROM "SLUICE"."SURVEY" WHERE "AUDIT_OK" = 1
  AND "AUDIT_LOAD" IN (SELECT l.audit_load FROM "SLUICE"."SLUICE_LEDGER" l WHERE l.table_name = 'SURVEY' AND l.phase = 'ready');

SELECT step FROM "SLUICE"."SLUICE_LEDGER" WHERE audit_load = :1 AND table_name = :2 FOR UPDATE WAIT 5;

UPDATE "SLUICE"."SLUICE_LEDGER" SET step = step + 1 WHERE audit_load = :1 AND table_name = :2;

INSERT INTO "SLUICE"."SLUICE_LEDGER" (audit_load, table_name, audit_batch, phase) VALUES (:1, :2, :3, :4);

SELECT phase, step, last_row, loaded_rows, refused_rows, skipped_rows FROM "SLUICE"."SLUICE_LEDGER" WHERE audit_load = :1 AND table_name = :2;

SELECT COUNT(*) FROM "SLUICE"."SURVEY" WHERE "AUDIT_LOAD" = :1 AND "AUDIT_ROW" > 0;

UPDATE "SLUICE"."SLUICE_LEDGER" SET phase = :1, step = :2, last_row = :3, loaded_rows = :4, refused_rows = :5, skipped_rows = :6, changed_at = CURRENT_TIMESTAMP WHERE audit_load = :7 AND table_name = :8 AND step = :9;

INSERT INTO "SLUICE"."SURVEY" ("AUDIT_BATCH", "AUDIT_LOAD", "AUDIT_ROW", "ID", "UTF8_0", "INT32_1", "INT64_2", "UINT64_3", "FLOAT32_4", "FLOAT64_5", "DECIMAL_6", "DECIMAL_7", "BOOL_8", "BINARY_9", "DATE32_10", "TIMESTAMP_11", "TIMESTAMP_12", "AUDIT_OK") VALUES (:1, :2, TO_NUMBER(:3), :4, :5, TO_NUMBER(:6), TO_NUMBER(:7), TO_NUMBER(:8), TO_BINARY_FLOAT(:9), TO_BINARY_DOUBLE(:10), TO_NUMBER(:11), TO_NUMBER(:12), TO_NUMBER(:13), :14, TO_TIMESTAMP(:15, 'YYYY-MM-DD HH24:MI:SS.FF9'), TO_TIMESTAMP(:16, 'YYYY-MM-DD HH24:MI:SS.FF9'), TO_TIMESTAMP_TZ(:17, 'YYYY-MM-DD HH24:MI:SS.FF9 TZH:TZM'), TO_NUMBER(:18));

SELECT t.total, t.ok, v.ok, t.checksum, v.checksum FROM (SELECT COUNT(*) AS total, COUNT(CASE WHEN "AUDIT_OK" = 1 THEN "AUDIT_ROW" END) AS ok, SUM(CASE WHEN "AUDIT_OK" = 1 THEN "AUDIT_ROW" END) AS checksum FROM "SLUICE"."SURVEY" WHERE "AUDIT_LOAD" = :1) t, (SELECT COUNT(*) AS ok, SUM("AUDIT_ROW") AS checksum FROM "SLUICE"."SURVEY_READY" WHERE "AUDIT_LOAD" = :2) v;

SELECT banner FROM v$version WHERE banner LIKE 'Oracle%';

SELECT 1 AS a_name_of_more_than_thirty_bytes FROM dual;

SELECT privilege FROM session_privs;

SELECT NVL(t.tablespace_name, p.def_tablespace_name), t.segment_created
FROM all_tables t LEFT JOIN all_part_tables p ON p.owner = t.owner AND p.table_name = t.table_name WHERE t.owner = :1 AND t.table_name = :2;

SELECT default_tablespace FROM user_users;

SELECT COUNT(*) FROM user_ts_quotas WHERE tablespace_name = :1 AND (max_bytes < 0 OR max_bytes > bytes);

SELECT COUNT(*) FROM (SELECT "AUDIT_LOAD" AS its_load, "AUDIT_ROW" AS its_row FROM "SLUICE"."SURVEY_READY" WHERE 1 = 1 AND ROWNUM <= 1) v WHERE NOT EXISTS (SELECT 1 FROM "SLUICE"."SURVEY" t WHERE t."AUDIT_LOAD" = v.its_load AND t."AUDIT_ROW" = v.its_row);

SELECT COUNT(*) FROM all_ind_columns WHERE table_owner = :1 AND table_name = :2 AND column_position = 1 AND UPPER(column_name) = 'AUDIT_LOAD';

INSERT INTO "SLUICE"."SURVEY" ("AUDIT_LOAD") SELECT "AUDIT_LOAD" FROM "SLUICE"."SURVEY" WHERE 1 = 0;

UPDATE "SLUICE"."SURVEY" SET "AUDIT_LOAD" = "AUDIT_LOAD" WHERE 1 = 0;

DELETE FROM "SLUICE"."SURVEY" WHERE 1 = 0;

INSERT INTO "SLUICE"."SLUICE_LEDGER" SELECT * FROM "SLUICE"."SLUICE_LEDGER" WHERE 1 = 0;

UPDATE "SLUICE"."SLUICE_LEDGER" SET step = step WHERE 1 = 0;

SELECT COUNT(*) FROM "SLUICE"."SURVEY_READY" WHERE "AUDIT_LOAD" = :1;

SELECT COUNT(*), MIN("AUDIT_ROW"), MAX("AUDIT_ROW") FROM "SLUICE"."SURVEY" WHERE "AUDIT_LOAD" = :1;

DELETE FROM "SLUICE"."SURVEY" WHERE "AUDIT_LOAD" = :1 AND "AUDIT_ROW" >= :2 AND "AUDIT_ROW" < :3;
