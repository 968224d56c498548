package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"sluice/cmd/internal/users"
)

func (a *app) userCommand() *cobra.Command {
	command := group("user", "Say who may use the console and the API, and in which role",
		a.userAddCommand(),
		&cobra.Command{Use: "list", Short: "List the users", Run: a.action(a.listUsers)},
		&cobra.Command{Use: "remove NAME", Short: "Remove a user, whose access ends at once", Run: a.action(a.removeUser)},
		&cobra.Command{Use: "password NAME", Short: "Set a new password, from the terminal or standard input", Run: a.action(a.newPassword)},
		&cobra.Command{Use: "token NAME", Short: "Replace a user's API token, and show the new one once", Run: a.action(a.newToken)},
	)
	command.Long = "These commands change the file that http.users names. A running service follows at once."
	return command
}

func (a *app) userAddCommand() *cobra.Command {
	var u users.User
	var noPassword bool
	command := &cobra.Command{
		Use:   "add NAME",
		Short: "Add a user, and show their API token once",
		Long: `Add a user. The password is asked for, or is the first line of standard input.

  viewer    sees batches, sinks, reports and the log, with numbers masked
  sender    submits as --sender, and sees only that sender's batches and failed rows
  care      looks a number up, and opts it out
  operator  does everything`,
		Example: "  sluice user add wang --role operator\n  sluice user add gd-upload --role sender --sender gd --no-password",
		Run: a.action(func(ctx context.Context, args []string) error {
			u.Name = args[0]
			return a.addUser(ctx, u, noPassword)
		}),
	}
	flags := command.Flags()
	flags.StringVar((*string)(&u.Role), "role", "", "the `ROLE`: viewer, sender, care or operator")
	flags.StringVar(&u.Sender, "sender", "", "the `SENDER` that a user with the role sender acts for")
	flags.BoolVar(&noPassword, "no-password", false, "give only a token, as for a program")
	_ = command.MarkFlagRequired("role")
	return command
}

// readUsers returns the users and the path of their file.
func (a *app) readUsers() (_ users.List, path string, _ error) {
	c, err := a.readConfig()
	if err != nil {
		return users.List{}, "", err
	} else if c.HTTP.Users == "" {
		return users.List{}, "", usage("the configuration names no users file: add http: {users: users.yaml}")
	}
	list, err := users.Read(c.HTTP.Users)
	if err != nil {
		return list, "", usage("%v", err)
	}
	return list, c.HTTP.Users, nil
}

// changeUsers first tries change on a copy, so that nobody types a password for a command that must fail. ask may be nil.
func (a *app) changeUsers(ask func() error, change func(*users.List) error) error {
	list, path, err := a.readUsers()
	if err != nil {
		return err
	}
	if err := change(&list); err != nil {
		return err
	}
	if ask != nil {
		if err := ask(); err != nil {
			return err
		}
	}
	return users.Update(path, change)
}

// onUser makes a change of the list from a change of one user, who must exist.
func onUser(name string, change func(*users.List, *users.User)) func(*users.List) error {
	return func(list *users.List) error {
		u := list.Find(name)
		if u == nil {
			return usage("there is no user %s: sluice user list shows the names", printable(name))
		}
		change(list, u)
		return nil
	}
}

func (a *app) addUser(ctx context.Context, u users.User, noPassword bool) error {
	if err := u.Validate(); err != nil {
		return usage("%v", err)
	}
	token := u.NewToken()
	ask := func() error { return askPassword(ctx, &u) }
	if noPassword {
		ask = nil
	}
	err := a.changeUsers(ask, func(list *users.List) error {
		if other := list.Find(u.Name); other != nil {
			return usage("there is a user %s already: choose another name, or remove that user first", other.Name)
		}
		list.Users = append(list.Users, u)
		return nil
	})
	if err == nil {
		a.printToken(u, token)
	}
	return err
}

func (a *app) listUsers(context.Context, []string) error {
	list, _, err := a.readUsers()
	if err != nil {
		return err
	}
	rows := [][]string{{"NAME", "ROLE", "SENDER", "SIGNS IN WITH"}}
	for _, u := range list.Users {
		with := "token"
		if u.PasswordHash != "" {
			with = "password, token"
		}
		a.print(u, func() { rows = append(rows, []string{u.Name, string(u.Role), cmp.Or(u.Sender, "-"), with}) })
	}
	if len(rows) > 1 {
		a.printTable("<<<<", rows)
	} else if !a.json {
		notify("there are no users yet: add one with sluice user add")
	}
	return nil
}

func (a *app) removeUser(_ context.Context, args []string) error {
	var removed users.User
	err := a.changeUsers(nil, onUser(args[0], func(list *users.List, u *users.User) {
		removed = *u
		list.Users = slices.DeleteFunc(list.Users, func(other users.User) bool { return other == removed })
	}))
	if err == nil {
		a.print(removed, func() { a.printf("removed %s\n", removed.Name) })
	}
	return err
}

func (a *app) newPassword(ctx context.Context, args []string) error {
	var asked, changed users.User
	err := a.changeUsers(func() error { return askPassword(ctx, &asked) }, onUser(args[0], func(_ *users.List, u *users.User) {
		u.PasswordHash = asked.PasswordHash
		changed = *u
	}))
	if err == nil {
		a.print(changed, func() {
			a.printf("%s has a new password, and is signed out everywhere. The API token still works\n", changed.Name)
		})
	}
	return err
}

func (a *app) newToken(_ context.Context, args []string) error {
	var changed users.User
	var token string
	err := a.changeUsers(nil, onUser(args[0], func(_ *users.List, u *users.User) {
		token = u.NewToken()
		changed = *u
	}))
	if err == nil {
		a.printToken(changed, token)
	}
	return err
}

func (a *app) printToken(u users.User, token string) {
	shown := struct {
		users.User
		Token string `json:"token"`
	}{u, token}
	a.print(shown, func() { a.printf("The API token of %s (%s) is shown only this once:\n%s\n", u.Name, u.Role, token) })
}

// askPassword takes no flag and no variable, which other users of the machine could read.
func askPassword(ctx context.Context, u *users.User) error {
	password, err := readPassword(ctx)
	if err != nil {
		return err
	}
	if err := u.SetPassword(password); err != nil {
		return usage("%v", err)
	}
	return nil
}

func readPassword(ctx context.Context) (string, error) {
	input := int(os.Stdin.Fd())
	if !term.IsTerminal(input) {
		line, err := bufio.NewReader(io.LimitReader(os.Stdin, 1024)).ReadString('\n')
		if err != nil && line == "" {
			return "", usage("standard input has no password: run this in a terminal, or pipe one line to it")
		}
		return strings.TrimPrefix(strings.TrimRight(line, "\r\n"), "\uFEFF"), nil
	}
	// In raw mode Ctrl-C ends the input, so the terminal is always restored.
	before, err := term.MakeRaw(input)
	if err != nil {
		return "", err
	}
	defer term.Restore(input, before) //nolint:errcheck // then the terminal has gone
	terminal := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{os.Stdin, os.Stderr}, "")
	var typed [2]string
	for i, prompt := range []string{"Password: ", "Again: "} {
		if typed[i], err = terminal.ReadPassword(prompt); errors.Is(err, io.EOF) || ctx.Err() != nil {
			return "", context.Canceled
		} else if err != nil {
			return "", fmt.Errorf("the password cannot be read: %w", err)
		}
	}
	if typed[0] != typed[1] {
		return "", usage("the two passwords differ: try again")
	}
	return typed[0], nil
}
