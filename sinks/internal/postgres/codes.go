package postgres

import (
	"crypto/tls"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"sluice/sinks/internal/target"
)

// SQLSTATEs, and classes of them.
const (
	protocolViolation    = "08P01"
	invalidAuthorization = "28" // a wrong password, an unknown role, or a host that is not allowed
	wrongState           = "55000"
	lockNotAvailable     = "55P03"
	queryCanceled        = "57014"
)

func hasCode(err error, prefixes ...string) bool {
	server, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(server.Code, prefix) })
}

// Classify uses the SQLSTATE. An error without one comes from the network.
func (Dialect) Classify(err error) target.Class {
	switch {
	case errors.As(err, new(*pgconn.PgError)):
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return target.Fatal
	default:
		return target.Transient
	}
	switch {
	case errors.As(explain(err), new(target.ClassifiedError)):
		return target.Fatal
	case hasCode(err, "22", "23", "54000", "P0001"): // bad data, a constraint, too large for an index, a trigger's objection
		return target.Refused
	case hasCode(err, "08", "40", "53", lockNotAvailable, "55006", "57", "58", "25006", "25P03", "25P04"): // down, deadlocked, full, locked, read-only
		return target.Transient
	}
	return target.Fatal
}

// poolerSays reports whether an error of PgBouncer has one of the phrases. PgBouncer gives all its errors
// one SQLSTATE, even a failed login that it passes on from the server, so only the text tells them apart.
func poolerSays(err error, phrases ...string) bool {
	server, ok := errors.AsType[*pgconn.PgError](err)
	return ok && server.Code == protocolViolation &&
		slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(strings.ToLower(server.Message), phrase) })
}

// explain marks a refused login, and those errors of PgBouncer that no retry can cure, as fatal. It returns others unchanged.
func explain(err error) error {
	switch {
	case hasCode(err, invalidAuthorization),
		poolerSays(err, "authentication failed", "no such user", "login rejected", `role "`, "pg_hba.conf"):
		return target.LoginError(err)
	case poolerSays(err, "no such database", "does not exist", "permission denied for database", "ssl required", "unsupported startup parameter", "bouncer config error"):
		return target.Errorf(target.Fatal, "%w: change the URL, or PgBouncer's configuration", err)
	case poolerSays(err, "statement pooling mode"):
		return target.Errorf(target.Fatal, "%w: set PgBouncer's pool_mode to transaction or session", err)
	}
	return err
}
