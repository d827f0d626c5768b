// Bridle runs coding agents over a task list, and lands only work that it has proven itself.
package main

import (
	"os"

	"bridle/internal/cli"
)

func main() { os.Exit(cli.Main()) }
