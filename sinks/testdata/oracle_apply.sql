-- What sluice apply sends, besides the statements of a load. go test ./sinks -run OracleStatements -update rewrites this.

SELECT 'index ' || i.index_name, c.column_name
FROM all_indexes i JOIN all_ind_columns c ON c.index_owner = i.owner AND c.index_name = i.index_name
WHERE i.table_owner = :1 AND i.table_name = :2 AND i.uniqueness = 'UNIQUE' AND i.index_type NOT LIKE 'FUNCTION%'
UNION ALL SELECT 'key ' || k.constraint_name, c.column_name
FROM all_constraints k JOIN all_cons_columns c ON c.owner = k.owner AND c.constraint_name = k.constraint_name
WHERE k.owner = :3 AND k.table_name = :4 AND k.constraint_type IN ('P', 'U') AND k.status = 'ENABLED' ORDER BY 1;

SELECT audit_load, audit_batch, phase, loaded_rows, TO_CHAR(SYS_EXTRACT_UTC(changed_at), 'YYYY-MM-DD HH24:MI:SS') FROM "SLUICE"."SLUICE_LEDGER" WHERE table_name = :1 ORDER BY audit_load;

DELETE FROM "SLUICE"."CUSTOMERS" WHERE "ID" = TO_NUMBER(:1) AND "SINCE" = CAST(TO_TIMESTAMP(:2, 'YYYY-MM-DD HH24:MI:SS.FF9') AS DATE);

MERGE INTO "SLUICE"."CUSTOMERS" t USING (SELECT TO_NUMBER(:1) AS "ID", TO_TIMESTAMP(:2, 'YYYY-MM-DD HH24:MI:SS.FF9') AS "SINCE", :3 AS "NOTE" FROM dual) s
ON (t."ID" = s."ID" AND t."SINCE" = CAST(s."SINCE" AS DATE))
WHEN MATCHED THEN UPDATE SET "NOTE" = s."NOTE"
WHEN NOT MATCHED THEN INSERT ("ID", "SINCE", "NOTE") VALUES (s."ID", s."SINCE", s."NOTE");

MERGE INTO "SLUICE"."CUSTOMERS" t USING (SELECT TO_NUMBER(:1) AS "ID", TO_TIMESTAMP(:2, 'YYYY-MM-DD HH24:MI:SS.FF9') AS "SINCE" FROM dual) s
ON (t."ID" = s."ID" AND t."SINCE" = CAST(s."SINCE" AS DATE))
WHEN NOT MATCHED THEN INSERT ("ID", "SINCE") VALUES (s."ID", s."SINCE");
