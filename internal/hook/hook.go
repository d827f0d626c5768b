// Package hook answers the hooks that agent CLIs call.
package hook

import (
	"fmt"
	"io"
)

// Agent serves `bridle hook agent`; args are the words after those. It returns the exit code.
func Agent(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	fmt.Fprintln(stderr, "bridle hook agent: no agent injects hooks yet")
	return 2
}
