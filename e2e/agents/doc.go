// Package agents tests `bridle run` with the real, pinned agent CLIs and a scripted model,
// in a network namespace of its own where one can be made.
package agents
