// Bridle-fleet spreads a run of Bridle over many machines, on Temporal.
package main

import (
	"os"

	"bridle/internal/fleet"
)

func main() { os.Exit(fleet.Main()) }
