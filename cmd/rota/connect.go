package main

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
	"github.com/rota/rota/internal/protocol/client"
	"github.com/rota/rota/internal/store/datadir"
)

// connection is the flags that say which server to call, and as whom.
type connection struct {
	server, token, data string
}

func (c *connection) addFlags(command *cobra.Command) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.StringVar(&c.server, "server", "", "the server's URL, or several with commas; by default the one on this machine")
	flags.StringVar(&c.token, "token", "", "an API token; by default the admin's, in the data folder")
	flags.StringVar(&c.data, "data", string(datadir.Default()), "the data folder of a server on this machine")
	fromVariables(flags)
	command.Flags().AddFlagSet(flags)
}

// findServer returns the URL to call, and whether the data folder's server is the one.
func (c *connection) findServer() (address string, isLocal bool, err error) {
	local, err := datadir.Dir(c.data).Read(datadir.URL)
	if c.server == "" {
		return cmp.Or(local, "http://"+protocol.DefaultAddress), local != "", err
	}
	plain := strings.NewReplacer("http://", "", "localhost:", "127.0.0.1:", "/", "")
	return c.server, local != "" && plain.Replace(c.server) == plain.Replace(local), nil
}

// connect sends the data folder's token to no other server than that folder's.
func (c *connection) connect() (*client.Client, error) {
	address, isLocal, err := c.findServer()
	token := c.token
	if token == "" && isLocal && err == nil {
		token, err = datadir.Dir(c.data).Read(datadir.AdminToken)
	}
	switch {
	case err != nil:
		return nil, err
	case token == "" && c.server != "":
		return nil, fmt.Errorf("%s needs a token: set ROTA_TOKEN", address)
	case token == "":
		return nil, fmt.Errorf("no server has used the data folder %s: start one with `rota serve`, "+
			"name its folder with ROTA_DATA, or set ROTA_SERVER and ROTA_TOKEN", c.data)
	}
	return client.New(address, token)
}

// action is what a command does with a server.
type action func(ctx context.Context, api *client.Client, args []string) error

// completer lists what the first argument may be.
type completer func(ctx context.Context, api *client.Client) ([]string, error)

// withServer makes a command a client of the API. The completer may be nil.
func withServer(command *cobra.Command, complete completer, run action) *cobra.Command {
	var c connection
	c.addFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		api, err := c.connect()
		if err != nil {
			return err
		}
		return run(command.Context(), api, args)
	}
	if complete != nil {
		command.ValidArgsFunction = func(command *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
			if readVariables(command.Flags()) == nil && len(args) == 0 {
				if api, err := c.connect(); err == nil {
					names, _ = complete(command.Context(), api) // A shell has nowhere to show an error.
				}
			}
			return names, cobra.ShellCompDirectiveNoFileComp
		}
	}
	return command
}

func dagNames(ctx context.Context, api *client.Client) (names []string, err error) {
	dags, err := client.Get[[]model.Listing](ctx, api, "/definitions/dag", nil)
	for _, listing := range dags {
		names = append(names, listing.Name)
	}
	return names, err
}

func runIDs(ctx context.Context, api *client.Client) (ids []string, err error) {
	runs, err := client.Get[[]protocol.RunBrief](ctx, api, "/runs", nil)
	for _, run := range runs {
		ids = append(ids, run.ID+"\t"+string(run.State))
	}
	return ids, err
}

// query makes one of the pairs of name and value whose value is not empty.
func query(pairs ...string) url.Values {
	values := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			values.Set(pairs[i], pairs[i+1])
		}
	}
	return values
}
