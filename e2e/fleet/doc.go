// Package fleet tests bridle-fleet with a real Temporal server, a bare remote, and worker processes with homes of their own.
// Only the model is a stand-in. It is apart from e2e so that the other tests' bridle does not link Temporal.
package fleet
