// Package early serves as an agent's hook, or as a command's supervisor, if the process was started as one.
//
// Both start thousands of times in a run. Go initialises a package as soon as those that it imports are ready, so
// by importing little, and acting before main, this one spares them the set-up of the program's other libraries.
package early

import (
	"os"

	"bridle/internal/hook/launched"
	"bridle/internal/proc"
)

func init() {
	proc.Dispatch()
	switch args := os.Args; {
	case len(args) > 2 && args[1] == "hook" && args[2] == "agent":
		os.Exit(launched.Agent(args[3:], os.Stdin, os.Stdout, os.Stderr))
	case len(args) > 1 && (args[1] == "check" || args[1] == "run-checks"):
		proc.Prepare() // A live agent waits for these, and the two programs can start side by side.
	}
}
