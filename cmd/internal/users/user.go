package users

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/crypto/bcrypt"

	"sluice/stream"
)

// A User is one entry of the users file.
type User struct {
	Name   string `yaml:"name" json:"name"`
	Role   Role   `yaml:"role" json:"role"`
	Sender string `yaml:"sender,omitempty" json:"sender,omitempty"`
	// PasswordHash is bcrypt's, or empty for a user who has only a token.
	PasswordHash string `yaml:"password_hash,omitempty" json:"-"`
	// TokenHash is a SHA-256. A token is random, so it needs no slow hash.
	TokenHash string `yaml:"token_hash" json:"-"`
}

const (
	leastPasswordLength = 10
	mostPasswordBytes   = 72 // bcrypt reads no more
	passwordCost        = 12
)

// Validate checks the name, the role and the sender.
func (u User) Validate() error {
	const mostNameLength = 32
	if plain, _ := regexp.MatchString(`^[\pL\pN][\pL\pM\pN._-]*$`, u.Name); !plain || utf8.RuneCountInString(u.Name) > mostNameLength {
		return fmt.Errorf("the name %.40q cannot be used: choose up to %d letters, digits and ._-, starting with a letter or a digit", u.Name, mostNameLength)
	}
	switch {
	case !slices.Contains(Roles(), u.Role):
		return fmt.Errorf("the role of %s is %.20q: it must be viewer, sender, care or operator", u.Name, u.Role)
	case u.Role == Sender && u.Sender == "":
		return fmt.Errorf("%s has the role sender: say which with --sender", u.Name)
	case u.Role != Sender && u.Sender != "":
		return fmt.Errorf("%s has the role %s, which is not limited to a sender: leave out --sender", u.Name, u.Role)
	case strings.Contains(u.Sender, "."):
		return fmt.Errorf("the sender %.40q has a dot, which ends a sender's name in its batch ids: choose a name without one", u.Sender)
	}
	return stream.BatchOptions{Sender: u.Sender}.Validate()
}

// SetPassword stores a password's hash.
func (u *User) SetPassword(password string) error {
	if utf8.RuneCountInString(password) < leastPasswordLength || len(password) > mostPasswordBytes {
		return fmt.Errorf("a password has at least %d characters, and at most %d bytes: choose another", leastPasswordLength, mostPasswordBytes)
	} else if !utf8.ValidString(password) {
		return errors.New("the password is not UTF-8, so no browser could send it: choose another, or set the terminal to UTF-8")
	}
	hash, err := bcrypt.GenerateFromPassword([]byte(password), passwordCost)
	u.PasswordHash = string(hash)
	return err
}

// NewToken replaces the user's token. Only its hash is kept.
func (u *User) NewToken() string {
	token := "sluice_" + rand.Text()
	u.TokenHash = hashToken(token)
	return token
}

func hashToken(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

// SessionKey signs the user's sessions. It changes with anything in the entry, which ends them.
func (u User) SessionKey() string {
	return strings.Join([]string{u.Name, string(u.Role), u.Sender, u.PasswordHash, u.TokenHash}, "\n")
}
