package fleet

import (
	"cmp"

	"github.com/spf13/cobra"

	"bridle/internal/cli"
	"bridle/internal/repo"
	"bridle/internal/text"
)

// A program is what every command of bridle-fleet shares.
type program struct {
	cli.Shell
	remote, queueName string
}

// Main runs the command in os.Args and returns its exit code.
func Main() int { return cli.MainOf(NewRoot) }

// NewRoot returns the commands of bridle-fleet.
func NewRoot(shell cli.Shell) *cobra.Command {
	p := &program{Shell: shell}
	root := &cobra.Command{
		Use:   "bridle-fleet",
		Short: "Run coding agents over a task list on many machines",
		Long: "Spreads a run over workers that share a Git remote and a Temporal server. The pipelines, the sandbox and\n" +
			"the proof are those of `bridle run`. Start with `bridle-fleet dev`.\n\n" +
			"The server is found through Temporal's own settings: TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE,\n" +
			"TEMPORAL_API_KEY, TEMPORAL_TLS and the rest, or a profile.",
	}
	root.PersistentFlags().StringVar(&p.remote, "remote", "", "the Git remote `NAME` that the fleet shares (default origin)")
	root.PersistentFlags().StringVar(&p.queueName, "queue", "", "the task queue `NAME` (default: bridle- and the repository's name)")
	root.AddCommand(p.newDev(), p.newWorker(), p.newRun(), p.Borrow(p.reading, "status"), p.newLog(), p.newCancel(), p.newTask())
	return root
}

func (p *program) queue(origin repo.Origin) queue {
	return queue(cmp.Or(p.queueName, "bridle-"+text.Slug(origin.Name())))
}
