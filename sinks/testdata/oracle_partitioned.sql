-- Each statement once, but for those in the files of simpler layouts. go test ./sinks -run OracleStatements -update rewrites this.

CREATE TABLE "SLUICE"."SURVEY" (
  "ID" VARCHAR2(4000 BYTE),
  "AUDIT_OK" NUMBER(1),
  "AUDIT_BATCH" VARCHAR2(64 CHAR) NOT NULL,
  "AUDIT_LOAD" VARCHAR2(16 CHAR) NOT NULL,
  "AUDIT_ROW" NUMBER(19) NOT NULL
) PARTITION BY LIST ("AUDIT_LOAD") (PARTITION sluice_seed VALUES ('seed'));

SELECT k.column_name, s.column_name, t.subpartitioning_type, t.def_subpartition_count
FROM all_part_tables t JOIN all_part_key_columns k ON k.owner = t.owner AND k.name = t.table_name AND k.object_type = 'TABLE'
LEFT JOIN all_subpart_key_columns s ON s.owner = t.owner AND s.name = t.table_name AND s.object_type = 'TABLE'
WHERE t.owner = :1 AND t.table_name = :2 ORDER BY k.column_position, s.column_position;

SELECT i.index_name, i.index_type, i.uniqueness, p.locality, c.column_name
FROM all_indexes i JOIN all_ind_columns c ON c.index_owner = i.owner AND c.index_name = i.index_name
LEFT JOIN all_part_indexes p ON p.owner = i.owner AND p.index_name = i.index_name
WHERE i.table_owner = :1 AND i.table_name = :2 ORDER BY i.index_name, c.column_position;

SELECT constraint_type, index_name, search_condition_vc, constraint_name FROM all_constraints
WHERE owner = :1 AND table_name = :2 AND status = 'ENABLED' ORDER BY constraint_name;

SELECT COUNT(*) FROM "SLUICE"."SURVEY" WHERE 1 = 1 AND ROWNUM <= 1;

CREATE UNIQUE INDEX "SLUICE"."SLUICE_KEY_C68E86" ON "SLUICE"."SURVEY" ("AUDIT_LOAD", "AUDIT_ROW") LOCAL;

CREATE TABLE "SLUICE"."SLUICE_0123456789ABCDEF_C68E86" FOR EXCHANGE WITH TABLE "SLUICE"."SURVEY";

CREATE UNIQUE INDEX "SLUICE"."SLUICE_0123456789ABCDEF_C68E86_1" ON "SLUICE"."SLUICE_0123456789ABCDEF_C68E86" ("AUDIT_LOAD", "AUDIT_ROW");

INSERT INTO "SLUICE"."SLUICE_0123456789ABCDEF_C68E86" ("AUDIT_BATCH", "AUDIT_LOAD", "AUDIT_ROW", "ID", "AUDIT_OK") VALUES (:1, :2, TO_NUMBER(:3), :4, TO_NUMBER(:5));

SELECT COUNT(*) FROM "SLUICE"."SLUICE_0123456789ABCDEF_C68E86" WHERE "AUDIT_LOAD" = :1;

SELECT state FROM user_scheduler_jobs WHERE job_name = :1;

SELECT COUNT(*) FROM "SLUICE"."SLUICE_0123456789ABCDEF_C68E86" WHERE ROWNUM = 1;

ALTER TABLE "SLUICE"."SURVEY" ADD PARTITION "SLUICE_0123456789ABCDEF_C68E86" VALUES ('0123456789abcdef');

SELECT COUNT(*) FROM "SLUICE"."SURVEY" PARTITION ("SLUICE_0123456789ABCDEF_C68E86") WHERE ROWNUM = 1;

BEGIN DBMS_SCHEDULER.CREATE_JOB(job_name => :1, job_type => 'PLSQL_BLOCK', job_action => :2, enabled => TRUE, auto_drop => TRUE); END;
-- with the action
DECLARE n NUMBER := 0; BEGIN
EXECUTE IMMEDIATE 'ALTER SESSION SET DDL_LOCK_TIMEOUT = 1';
EXECUTE IMMEDIATE 'SELECT COUNT(*) FROM "SLUICE"."SURVEY" PARTITION ("SLUICE_0123456789ABCDEF_C68E86") WHERE ROWNUM = 1' INTO n;
IF n > 0 THEN RETURN; END IF;
EXECUTE IMMEDIATE 'ALTER TABLE "SLUICE"."SURVEY" EXCHANGE PARTITION "SLUICE_0123456789ABCDEF_C68E86" WITH TABLE "SLUICE"."SLUICE_0123456789ABCDEF_C68E86" INCLUDING INDEXES WITHOUT VALIDATION UPDATE GLOBAL INDEXES';
END;

DROP TABLE "SLUICE"."SLUICE_0123456789ABCDEF_C68E86" PURGE;

SELECT value FROM v$option WHERE parameter = 'Partitioning';

SELECT COUNT(*) FROM all_tab_partitions WHERE table_owner = :1 AND table_name = :2 AND partition_name = :3;

BEGIN DBMS_SCHEDULER.CREATE_JOB(job_name => :1, job_type => 'PLSQL_BLOCK', job_action => :2, enabled => TRUE, auto_drop => TRUE); END;
-- with the action
DECLARE n NUMBER := 0; BEGIN
EXECUTE IMMEDIATE 'ALTER SESSION SET DDL_LOCK_TIMEOUT = 1';
EXECUTE IMMEDIATE 'ALTER TABLE "SLUICE"."SURVEY" DROP PARTITION "SLUICE_0123456789ABCDEF_C68E86" UPDATE INDEXES';
END;
