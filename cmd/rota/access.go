package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
	"github.com/rota/rota/internal/protocol/client"
)

func parent(use, short string, children ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(c *cobra.Command, _ []string) error { return c.Help() }}
	command.AddCommand(children...)
	return command
}

func removeCommand(noun, short string, aliases ...string) *cobra.Command {
	command := &cobra.Command{Use: "delete NAME", Short: short, Aliases: aliases, Args: cobra.ExactArgs(1)}
	return withServer(command, nil, func(ctx context.Context, server *client.Client, args []string) error {
		return confirm(server.Do(ctx, http.MethodDelete, client.Path(noun+"s", args[0]), nil, nil), "%s %s deleted", noun, args[0])
	})
}

// readHidden reads a value from standard input, without its last newline. An argument would show in the list of processes.
func readHidden(prompt string) (string, error) {
	var value []byte
	var err error
	if isTerminal(os.Stdin) {
		fmt.Fprint(os.Stderr, prompt+": ")
		value, err = term.ReadPassword(int(os.Stdin.Fd()))
		fmt.Fprintln(os.Stderr)
	} else {
		value, err = io.ReadAll(io.LimitReader(os.Stdin, 2*protocol.MaxSecret))
	}
	if err == nil && !utf8.Valid(value) {
		err = fmt.Errorf("the value is not UTF-8 text; encode it, say with base64")
	}
	return strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(string(value), "\ufeff"), "\n"), "\r"), err
}

func groupsOrAll(groups model.Names) string {
	if len(groups) == 0 {
		return "all"
	}
	return strings.Join(groups, ", ")
}

func secretCommand() *cobra.Command {
	var request protocol.SecretRequest
	set := &cobra.Command{
		Use: "set NAME", Short: "Set a secret to what is on standard input",
		Args: oneArgument("the value goes on standard input, to keep it out of the shell's history"),
	}
	set.Flags().StringSliceVar(&request.Groups, "group", nil, "the only groups whose steps may use it")
	withServer(set, nil, func(ctx context.Context, server *client.Client, args []string) (err error) {
		if request.Value, err = readHidden("Value"); err != nil {
			return err
		}
		return confirm(server.Do(ctx, http.MethodPut, client.Path("secrets", args[0]), request, nil), "secret %s set", args[0])
	})
	list := listCommand("list", "List the names of secrets", "/secrets", func(secrets []model.Secret) {
		rows := newTable("SECRET", "GROUPS", "SET")
		for _, secret := range secrets {
			rows.add(secret.Name, groupsOrAll(secret.Groups), clock(secret.UpdatedAt))
		}
		rows.printOr("There are no secrets. `rota secret set NAME` adds one.")
	})
	return parent("secret", "Set, list and delete secrets; none can be read back", set, list, removeCommand("secret", "Delete a secret"))
}

func grantFlags(command *cobra.Command, grant *protocol.Grant, roles string) {
	command.Flags().StringVar((*string)(&grant.Role), "role", "", roles)
	command.Flags().StringSliceVar(&grant.Groups, "group", nil, "the groups to limit it to")
	_ = command.MarkFlagRequired("role") // The flag exists.
}

func tokenCommand() *cobra.Command {
	var request protocol.NewToken
	create := &cobra.Command{Use: "create NAME --role R", Short: "Create a token, and print it this once", Args: cobra.ExactArgs(1)}
	grantFlags(create, &request.Grant, "viewer, operator, editor, admin or worker")
	withServer(create, nil, func(ctx context.Context, server *client.Client, args []string) error {
		request.Name = args[0]
		value, err := client.Post[protocol.TokenValue](ctx, server, "/tokens", request)
		return confirm(err, "%s", value.Token)
	})
	list := listCommand("list", "List tokens", "/tokens", func(tokens []model.Token) {
		rows := newTable("TOKEN", "ROLE", "GROUPS", "CREATED")
		for _, token := range tokens {
			rows.add(token.Name, string(token.Role), groupsOrAll(token.Groups), clock(token.CreatedAt))
		}
		rows.printOr("There are no tokens.")
	})
	return parent("token", "Create, list and revoke API tokens", create, list, removeCommand("token", "Revoke a token", "revoke"))
}

func uiCommand() *cobra.Command {
	command := &cobra.Command{Use: "ui", Short: "Print a link that signs one browser in", Args: cobra.NoArgs}
	return withServer(command, nil, func(ctx context.Context, server *client.Client, _ []string) error {
		link, err := client.Post[protocol.Link](ctx, server, "/me/links", nil)
		return confirm(err, "%s", link.URL)
	})
}

func auditCommand() *cobra.Command {
	command := &cobra.Command{Use: "audit", Short: "List who changed what, newest first", Args: cobra.NoArgs}
	actor := command.Flags().String("actor", "", "only the changes of this user or token")
	object := command.Flags().String("object", "", "only the changes to this DAG, run or other object")
	before := command.Flags().String("before", "", "only the changes before the one with this id")
	limit := command.Flags().Int("limit", 50, "how many to list, up to 1000")
	asJSON := jsonFlag(command)
	return withServer(command, nil, func(ctx context.Context, server *client.Client, _ []string) error {
		changes, err := client.Get[[]model.Change](ctx, server, "/audit", query("actor", *actor, "object", *object, "before", *before, "limit", fmt.Sprint(*limit)))
		if err != nil {
			return err
		}
		return present(*asJSON, changes, func() {
			rows := newTable("WHEN", "WHO", "WHAT", "OBJECT", "")
			for _, change := range changes {
				rows.add(clock(change.At), change.Actor, change.Action, oneLine(change.Object), oneLine(change.Detail))
			}
			rows.printOr("There are no such changes.")
		})
	})
}
