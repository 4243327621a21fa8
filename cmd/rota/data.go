package main

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/rota/rota/internal/store/backup"
	"github.com/rota/rota/internal/store/datadir"
)

// dataFlag also lets variables stand in for the flags that the command has so far.
func dataFlag(command *cobra.Command) *datadir.Dir {
	data := new(datadir.Dir)
	command.Flags().StringVar((*string)(data), "data", string(datadir.Default()), "the server's data folder")
	fromVariables(command.Flags())
	return data
}

func backupCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy a single server's data to an archive, while it runs",
		Long:  "Run it on the server's machine. The archive holds the secrets key and the admin token: guard it as you would them.",
		Args:  cobra.ExactArgs(1),
	}
	data := dataFlag(command)
	force := command.Flags().Bool("force", false, "replace the file if there is one")
	command.RunE = func(command *cobra.Command, args []string) error {
		if _, err := os.Lstat(args[0]); err == nil && !*force {
			return fmt.Errorf("%s exists; choose another name, or add --force", args[0])
		}
		ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM) // So that no half-made copy is left.
		defer stop()
		return confirm(backup.Take(ctx, *data, args[0], datadir.KeyFromVariable()), "%s written", args[0])
	}
	return command
}

func restoreCommand() *cobra.Command {
	command := &cobra.Command{Use: "restore FILE", Short: "Unpack a backup into a data folder whose server is not running", Args: cobra.ExactArgs(1)}
	data := dataFlag(command)
	force := command.Flags().Bool("force", false, "if the folder holds data, move that aside")
	command.RunE = func(command *cobra.Command, args []string) error {
		var aside string
		if *force {
			aside = "before-restore-" + time.Now().UTC().Format(datadir.TimeLabel)
		}
		moved, err := backup.Restore(command.Context(), args[0], *data, aside)
		if moved {
			say("The data that was there is now in %s.", data.Path(aside))
		}
		return confirm(err, "%s restored. The server will start with all DAGs paused and all open runs held, since their work may have been done.\n"+
			"Cancel the runs whose work was done, run `rota resume --restored`, and then release the others.", *data)
	}
	return command
}

func migrateCommand() *cobra.Command {
	command := &cobra.Command{Use: "migrate --database URL", Short: "Move a stopped server's data to an empty PostgreSQL database", Args: cobra.NoArgs}
	database := command.Flags().String("database", "", "the database's URL")
	data := dataFlag(command)
	failRunning := command.Flags().Bool("fail-running", false, "move even if runs are running; they will fail, and can be retried")
	_ = command.MarkFlagRequired("database") // The flag exists.
	command.RunE = func(command *cobra.Command, _ []string) error {
		rows, err := backup.Move(command.Context(), *data, *database, *failRunning)
		return confirm(err, "%d rows moved. Start this server with --database and --temporal, and give each further one the key in %s.", rows, data.Path(datadir.Key))
	}
	return command
}
