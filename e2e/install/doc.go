// Package install tests the release: it builds the packages from a clone, installs them, and runs them with the clone gone.
package install
