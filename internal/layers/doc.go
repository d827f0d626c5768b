// Package layers has no code. Its tests hold the rules of the source tree: which package may
// import which, and which alone may touch processes, git and SQL.
package layers
