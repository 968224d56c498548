-- Each statement once, but for those in the files of simpler layouts. go test ./sinks -run OracleStatements -update rewrites this.

SELECT owner, table_name FROM all_tables WHERE owner IN (:1, :2) AND dropped = 'NO';

SELECT current_scn FROM v$database;

SELECT 1 FROM "SLUICE"."SURVEY" AS OF SCN 4711 WHERE ROWNUM = 1;

SELECT * FROM "SLUICE"."SURVEY" WHERE 1 = 0 AND (audit_ok = 1
);

SELECT t.table_name FROM all_tables t WHERE t.owner = :1 AND t.table_name = :2 AND t.iot_type IS NULL
AND NOT EXISTS (SELECT 1 FROM all_external_tables x WHERE x.owner = t.owner AND x.table_name = t.table_name);

SELECT ROWIDTOCHAR(first_rowid) FROM (SELECT MIN(ROWID) AS first_rowid FROM "SLUICE"."SURVEY" SAMPLE BLOCK (0.1) SEED (1) GROUP BY SUBSTR(ROWIDTOCHAR(ROWID), 1, 15)) ORDER BY first_rowid;

SELECT "ID", SYS_EXTRACT_UTC("SEEN") FROM "SLUICE"."SURVEY" AS OF SCN 4711 WHERE ROWID < CHARTOROWID('1') AND (audit_ok = 1
);

SELECT "ID", SYS_EXTRACT_UTC("SEEN") FROM "SLUICE"."SURVEY" AS OF SCN 4711 WHERE ROWID >= CHARTOROWID('1') AND ROWID < CHARTOROWID('500') AND (audit_ok = 1
);

SELECT "ID", SYS_EXTRACT_UTC("SEEN") FROM "SLUICE"."SURVEY" AS OF SCN 4711 WHERE ROWID >= CHARTOROWID('500') AND (audit_ok = 1
);

SELECT * FROM (SELECT id FROM survey
) q WHERE 1 = 0;

SELECT "ID" FROM (SELECT id FROM survey
) q;

CREATE TABLE "SLUICE"."REPLIES" (
  batch_id VARCHAR2(4000 BYTE) NOT NULL,
  tag VARCHAR2(4000 BYTE),
  row_count NUMBER(19) NOT NULL,
  ok_count NUMBER(19),
  status VARCHAR2(4000 BYTE) NOT NULL,
  message VARCHAR2(4000 BYTE),
  receipt VARCHAR2(4000 BYTE),
  replied_at TIMESTAMP(6) WITH TIME ZONE DEFAULT CURRENT_TIMESTAMP NOT NULL
);

SELECT CAST(e."BATCH_ID" AS VARCHAR2(4000 BYTE)), r.status, CAST(e."ROW_COUNT" AS VARCHAR2(4000 BYTE)) FROM "SLUICE"."ENDS" e LEFT JOIN "SLUICE"."REPLIES" r ON r.batch_id = CAST(e."BATCH_ID" AS VARCHAR2(4000 BYTE)) AND r.tag IS NULL WHERE e."BATCH_ID" IS NOT NULL AND (r.status IS NULL OR r.status NOT IN ('done')) ORDER BY e."BATCH_ID";

DELETE FROM "SLUICE"."REPLIES" WHERE batch_id = :1;

INSERT INTO "SLUICE"."REPLIES" (batch_id, tag, row_count, ok_count, status, message, receipt) VALUES (:1, NULLIF(:2, ''), :3, 0, :4, NULLIF(:5, ''), NULLIF(:6, ''));
