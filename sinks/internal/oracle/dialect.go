package oracle

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sijms/go-ora/v2/configurations"

	"sluice/sinks/internal/target"
)

// Dialect implements [target.Dialect].
type Dialect struct {
	// Connector replaces go-ora's connector, if it is not nil.
	Connector func(url string, dialer configurations.DialerContext) driver.Connector
}

const sessionsGrant = "SELECT ON SYS.V_$SESSION"

// Traits implements [target.Dialect].
func (Dialect) Traits() target.Traits {
	return target.Traits{
		Name: "Oracle", Bind: ":%d", True: "1", False: "0", Probe: "SELECT 1 FROM dual", DayText: "TO_CHAR(%s, 'YYYY-MM-DD')", DirectPath: true, OwnSchemas: true,
		UTCText: "TO_CHAR(SYS_EXTRACT_UTC(%s), 'YYYY-MM-DD HH24:MI:SS')", Limit: " AND ROWNUM <= %d",
		// A session on a processor keeps the class of its last wait.
		Sessions: " FROM v$session WHERE type = 'USER' AND status = 'ACTIVE' AND (state <> 'WAITING' OR wait_class <> 'Idle')" +
			" AND COALESCE(program, '-') <> (SELECT COALESCE(program, '-') FROM v$session WHERE sid = SYS_CONTEXT('USERENV', 'SID'))",
		SessionsGrant: sessionsGrant,
		Purge:         " PURGE",
		LockWait:      " FOR UPDATE WAIT %d",
		FindIndex:     "SELECT COUNT(*) FROM all_ind_columns WHERE table_owner = :1 AND table_name = :2 AND column_position = 1 AND UPPER(column_name) = 'AUDIT_LOAD'",
		PartitionBy:   " PARTITION BY LIST (%s)", SubpartitionBy: " SUBPARTITION BY HASH (%s) SUBPARTITIONS %d",
		FirstPartition: " (PARTITION sluice_seed VALUES ('seed'))", // Oracle cannot drop a table's last partition
		LocalIndex:     "CREATE UNIQUE INDEX %s ON %s (%s) LOCAL",  // with a key instead, each exchange would read all of its rows
	}
}

// Spell returns upper case, which is what a name without quotes means.
func (Dialect) Spell(name string) (string, error) {
	name = strings.ToUpper(name)
	switch {
	case len(name) > 128:
		return "", errors.New("it has more than Oracle's 128 bytes")
	case strings.Contains(name, `"`):
		return "", errors.New("Oracle allows no double quote in a name") //nolint:staticcheck // a proper name
	case name == "ROWID":
		return "", errors.New("it is reserved in Oracle, even in quotes")
	}
	return name, nil
}

// Declare implements [target.Dialect].
func (Dialect) Declare(t target.Type) string {
	switch {
	case t.National:
		return fmt.Sprintf("NVARCHAR2(%d)", t.MaxChars)
	case t.Kind == target.Text && t.MaxChars > 0:
		return fmt.Sprintf("VARCHAR2(%d CHAR)", t.MaxChars)
	case t.Kind == target.Decimal:
		return fmt.Sprintf("NUMBER(%d, %d)", t.Precision, t.Scale)
	case t.Kind == target.Integer && t.Bits == 32:
		return "NUMBER(10)"
	case t.Kind == target.Float && t.Bits == 32:
		return "BINARY_FLOAT"
	case t.Kind == target.Timestamp:
		return fmt.Sprintf("TIMESTAMP(%d)", t.Scale)
	case t.Kind == target.Instant:
		return fmt.Sprintf("TIMESTAMP(%d) WITH TIME ZONE", t.Scale)
	}
	return map[target.Kind]string{
		target.Text: "VARCHAR2(4000 BYTE)", target.Binary: "RAW(2000)", target.Integer: "NUMBER(19)", target.Boolean: "NUMBER(1)",
		target.Float: "BINARY_DOUBLE", target.Date: "DATE",
	}[t.Kind]
}

// Literal implements [target.Dialect].
func (Dialect) Literal(text string) string { return target.Literal(text) }

// Grants implements [target.Dialect].
func (Dialect) Grants(user string, table, ledger, view target.Name, layout target.Layout) []string {
	user = target.Quote(strings.ToUpper(user))
	owner, privileges := user, partitionPrivileges
	if table.Schema != "" {
		owner = target.Quote(table.Schema)
	}
	if !layout.Partitioned {
		privileges = []string{"CREATE SESSION"}
	}
	grants := []string{
		"-- Without a quota, the first row fails. If the owner's tablespace is not USERS, change that name.",
		grantQuota(owner, "USERS"),
		"GRANT " + strings.Join(privileges, ", ") + " TO " + user,
		"-- Loads are quicker and gentler if SYS also runs: GRANT " + sessionsGrant + " TO " + user,
	}
	if layout.Partitioned || owner == user {
		return grants
	}
	return append(grants,
		"GRANT SELECT, INSERT, UPDATE, DELETE ON "+table.SQL()+" TO "+user,
		"GRANT SELECT, INSERT, UPDATE ON "+ledger.SQL()+" TO "+user,
		"GRANT SELECT ON "+view.SQL()+" TO "+user,
	)
}

var partitionPrivileges = []string{"CREATE SESSION", "CREATE TABLE", "CREATE JOB"}

// Classify uses the ORA code. [safeDriver] has already classified the errors of the network.
func (Dialect) Classify(err error) target.Class {
	switch code := codeOf(err); {
	case errors.Is(err, driver.ErrBadConn), errors.Is(err, sql.ErrConnDone): // go-ora reports some of lostCodes in this way
		return target.Transient
	case slices.Contains(lostCodes, code), slices.Contains(protocolCodes, code), slices.Contains(busyCodes, code), slices.Contains(fullCodes, code):
		return target.Transient
	case slices.Contains(rowCodes, code), code >= 20000 && code <= 20999: // raised by a trigger
		return target.Refused
	}
	return target.Fatal
}
