// Package users keeps the people who may call the service over the network, and checks their passwords and tokens.
package users

// A Role says what a user may do. The API's route table gives each route its roles.
type Role string

// The roles.
const (
	Viewer   Role = "viewer"
	Sender   Role = "sender"
	Care     Role = "care"
	Operator Role = "operator"
)

// Roles returns every role.
func Roles() []Role { return []Role{Viewer, Sender, Care, Operator} }
