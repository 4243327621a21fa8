package main

import (
	"context"
	"errors"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
	"github.com/rota/rota/internal/protocol/client"
)

const userRoles = "viewer, operator, editor or admin"

func userCommand() *cobra.Command {
	list := listCommand("list", "List users", "/users", func(users []model.User) {
		rows := newTable("USER", "ROLE", "GROUPS", "CREATED")
		for _, user := range users {
			rows.add(user.Name, string(user.Role), groupsOrAll(user.Groups), clock(user.CreatedAt))
		}
		rows.printOr("There are no users. `rota user create NAME --role R` adds one.")
	})
	return parent("user", "Manage the people who sign in to the console",
		createUserCommand(), list, grantCommand(), passwordCommand(), removeCommand("user", "Delete a user"))
}

func createUserCommand() *cobra.Command {
	var request protocol.NewUser
	command := &cobra.Command{Use: "create NAME --role R", Short: "Add a user, with the password on standard input", Args: cobra.ExactArgs(1)}
	grantFlags(command, &request.Grant, userRoles)
	byOIDC := command.Flags().Bool("oidc", false, "set no password: the user signs in by OIDC, and NAME is an email address")
	return withServer(command, nil, func(ctx context.Context, server *client.Client, args []string) (err error) {
		if request.Name = args[0]; !*byOIDC {
			if request.Password, err = readHidden("Password"); err == nil && request.Password == "" {
				err = errors.New("there is no password on standard input; for a user who needs none, add --oidc")
			}
			if err != nil {
				return err
			}
		}
		return confirm(server.Do(ctx, http.MethodPost, "/users", request, nil), "user %s created", args[0])
	})
}

func grantCommand() *cobra.Command {
	var grant protocol.Grant
	command := &cobra.Command{Use: "grant NAME --role R", Short: "Replace a user's role and groups", Args: cobra.ExactArgs(1)}
	grantFlags(command, &grant, userRoles)
	return withServer(command, nil, func(ctx context.Context, server *client.Client, args []string) error {
		return confirm(server.Do(ctx, http.MethodPut, client.Path("users", args[0], "grant"), grant, nil), "user %s is now %s", args[0], grant)
	})
}

func passwordCommand() *cobra.Command {
	command := &cobra.Command{Use: "password NAME", Short: "Set a user's password to what is on standard input", Args: cobra.ExactArgs(1)}
	return withServer(command, nil, func(ctx context.Context, server *client.Client, args []string) error {
		password, err := readHidden("Password")
		if err != nil {
			return err
		}
		err = server.Do(ctx, http.MethodPut, client.Path("users", args[0], "password"), protocol.PasswordRequest{Password: password}, nil)
		return confirm(err, "password of %s set", args[0])
	})
}
