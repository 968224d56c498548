package oracle

import (
	"errors"
	"regexp"
	"slices"
	"strconv"

	"github.com/sijms/go-ora/v2/network"
)

// A wrong password (1017) is in none of these lists, because retrying it would lock the account.
var (
	lostCodes = []int{
		28, 1001, 1012, 1013, 1033, 1034, 1089, 1090, 1092, 1109, 2396, 2399, 3113, 3114, 3135,
		12170, 12514, 12537, 12541, 12547, 12564, 12570, 16000, 25402, 25408,
	}
	// protocolCodes say that client and server are out of step. A new connection cures that.
	protocolCodes = []int{3106, 3120, 3137, 3146, 12592}
	busyCodes     = []int{18, 20, 51, 54, 60, 1555, 4021, 4031, 4068, 8103, 8177, 12516, 12519, 12520, 12528, 30006}
	fullCodes     = []int{257, 1536, 1652, 1653, 1654, 1658, 1683, 1688, 1691, 1692, 30036}
	rowCodes      = []int{1, 1400, 1426, 1438, 1461, 1722, 1830, 1839, 1840, 1841, 1843, 1847, 1858, 1861, 2290, 2291, 12899, 14400, 24381}

	// loginCodes say that the password is missing, wrong or expired, that the account is locked, or that it may not log in.
	loginCodes = []int{1005, 1017, 1045, 28000, 28001}
	// snapshotCodes say that the undo is gone, and alteredCodes that the table has been altered, moved or truncated.
	snapshotCodes = []int{1555, 8180, 8181}
	alteredCodes  = []int{1410, definitionChanged, 8103}
	// existsCodes say that a table, partition, index or constraint is there already.
	existsCodes = []int{955, 1408, 2260, 2261, 2264, 14013, 14312}
	// wrapperCodes are reported before the code of the real cause: a parallel worker's error, recursive SQL, a failed commit.
	wrapperCodes = []int{12801, 604, 2091}
)

const (
	noSuchColumn      = 904
	noSuchTable       = 942
	nameTooLong       = 972
	definitionChanged = 1466
	noSuchJob         = 27475
	jobExists         = 27477
)

// codeOf returns the ORA code of an error's cause, or zero if it has none.
func codeOf(err error) int {
	var server *network.OracleError
	if !errors.As(err, &server) {
		return 0
	}
	if slices.Contains(wrapperCodes, server.ErrCode) {
		for _, match := range regexp.MustCompile(`ORA-(\d{5})`).FindAllStringSubmatch(server.ErrMsg, -1) {
			if code, _ := strconv.Atoi(match[1]); !slices.Contains(wrapperCodes, code) {
				return code
			}
		}
	}
	return server.ErrCode
}
