package oracle

import (
	"cmp"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	goora "github.com/sijms/go-ora/v2"
	"github.com/sijms/go-ora/v2/configurations"

	"sluice/sinks/internal/target"
)

// Dialect implements [target.Dialect].
type Dialect struct {
	// Connector replaces go-ora's connector, if it is not nil.
	Connector func(url string, dialer configurations.DialerContext) driver.Connector
}

// Traits implements [target.Dialect].
func (Dialect) Traits() target.Traits {
	return target.Traits{
		Name: "Oracle", Bind: ":%d", True: "1", False: "0", Probe: "SELECT 1 FROM dual", DayText: "TO_CHAR(%s, 'YYYY-MM-DD')", DirectPath: true,
		UTCText: "TO_CHAR(SYS_EXTRACT_UTC(%s), 'YYYY-MM-DD HH24:MI:SS')", Limit: " AND ROWNUM <= %d",
		// Oracle cannot drop a table's last partition, so the table keeps an empty one.
		KeyOptions: " USING INDEX LOCAL", PartitionBy: " PARTITION BY LIST (%s) (PARTITION sluice_seed VALUES ('seed'))",
	}
}

// withPort adds the usual port, without which go-ora refuses a URL.
func withPort(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Port() != "" {
		return address
	}
	u.Host = net.JoinHostPort(u.Hostname(), "1521")
	return u.String()
}

// Identify implements [target.Dialect].
func (Dialect) Identify(address string) (string, error) {
	c, err := goora.ParseConfig(withPort(address))
	if err != nil || len(c.Servers) == 0 || cmp.Or(c.ServiceName, c.SID) == "" {
		return "", errors.New("it lacks the host or the service, or has an option that go-ora does not know: write it as oracle://USER:PASSWORD@HOST:1521/SERVICE")
	}
	return strings.ToLower("oracle://" + c.Servers[0].NetworkAddr() + "/" + cmp.Or(c.ServiceName, c.SID)), nil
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
	if layout.Partitioned {
		return []string{"GRANT " + strings.Join(partitionPrivileges, ", ") + " TO " + user}
	}
	if table.Schema == "" || target.Quote(table.Schema) == user {
		return []string{"GRANT CREATE SESSION TO " + user}
	}
	return []string{
		"GRANT CREATE SESSION TO " + user,
		"GRANT SELECT, INSERT, UPDATE, DELETE ON " + table.SQL() + " TO " + user,
		"GRANT SELECT, INSERT, UPDATE ON " + ledger.SQL() + " TO " + user,
		"GRANT SELECT ON " + view.SQL() + " TO " + user,
	}
}

var partitionPrivileges = []string{"CREATE SESSION", "CREATE TABLE", "CREATE JOB"}

// Classify uses the ORA code. An error without one comes from the network.
func (Dialect) Classify(err error) target.Class {
	switch code := codeOf(err); {
	case code == 0, slices.Contains(lostCodes, code), slices.Contains(busyCodes, code), slices.Contains(fullCodes, code):
		return target.Transient
	case slices.Contains(rowCodes, code), code >= 20000 && code <= 20999: // raised by a trigger
		return target.Refused
	}
	return target.Fatal
}
