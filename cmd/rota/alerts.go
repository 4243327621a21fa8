package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol/client"
)

func alertCommands() []*cobra.Command {
	command := &cobra.Command{
		Use: "alert", Short: "List alerts, and test a channel",
		Args: cobra.NoArgs, RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(alertListCommand(), alertTestCommand())
	return []*cobra.Command{command}
}

func alertTestCommand() *cobra.Command {
	command := &cobra.Command{Use: "test CHANNEL", Short: "Send a test alert, and say why if it fails", Args: cobra.ExactArgs(1)}
	return withServer(command, nil, func(ctx context.Context, api *client.Client, args []string) error {
		if err := api.Do(ctx, http.MethodPost, client.Path("channels", args[0], "test"), nil, nil); err != nil {
			return err
		}
		say("The channel %s took the test alert.", args[0])
		return nil
	})
}

func alertListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list [DAG]", Short: "List recent alerts and their delivery", Args: cobra.MaximumNArgs(1)}
	channel := command.Flags().String("channel", "", "only those for this channel")
	delivery := command.Flags().String("delivery", "", "only those that are pending, delivered or abandoned")
	limit := command.Flags().Int("limit", 50, "the most to list, up to 1000")
	asJSON := jsonFlag(command)
	return withServer(command, nil, func(ctx context.Context, api *client.Client, args []string) error {
		query := url.Values{"channel": {*channel}, "delivery": {*delivery}, "limit": {strconv.Itoa(*limit)}, "dag": args}
		alerts, err := client.Get[[]model.Alert](ctx, api, "/alerts", query)
		if err != nil {
			return err
		}
		return present(*asJSON, alerts, func() {
			rows := newTable("TIME", "EVENT", "ABOUT", "COUNT", "CHANNEL", "DELIVERY")
			for _, alert := range alerts {
				about := alert.RunID
				if about == "" {
					about = "worker " + alert.Group + "/" + alert.Worker
				}
				rows.add(clock(alert.LastAt), alert.Event, oneLine(about), strconv.Itoa(alert.Count), alert.Channel, describeDelivery(alert))
			}
			rows.printOr("There are no such alerts. A DAG's `alerts` key says who is told of what.")
		})
	})
}

func describeDelivery(alert model.Alert) string {
	problem := oneLine(alert.DeliveryError)
	switch {
	case alert.Delivery == model.DeliveryAbandoned:
		return fmt.Sprintf("%s after %d tries: %s", paint(red, "abandoned"), alert.Tries, problem)
	case alert.Delivery == model.DeliveryDone && problem != "":
		return paint(yellow, "delivered") + ", but " + problem
	case alert.Delivery == model.DeliveryDone:
		return paint(green, "delivered")
	case alert.Tries == 0:
		return paint(cyan, "pending") + ", due at " + clock(alert.DueAt)
	}
	return fmt.Sprintf("%s, try %d at %s: %s", paint(red, "pending"), alert.Tries+1, clock(alert.DueAt), problem)
}
