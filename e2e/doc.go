// Package e2e tests the bridle command as a user meets it, with real git, SQLite, sandboxes and test runners.
// Only agents are stand-ins: shell scripts, or real CLIs that talk to a scripted model.
package e2e
