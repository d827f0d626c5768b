//go:build !linux

package agenttest

// Isolate does nothing, as only Linux has network namespaces.
func Isolate() {}
