package text

import (
	"regexp"
	"sync"
	"sync/atomic"
)

type lazyPattern struct {
	once     sync.Once
	compiled *regexp.Regexp
}

// Patterns are declared before main, where every allocation is paid for by every hook call. So their room is static.
var (
	patterns [128]lazyPattern
	declared atomic.Int64
)

// Pattern returns a regular expression that is compiled on first use, so that it costs next to nothing at start-up.
func Pattern(expr string) func() *regexp.Regexp {
	n := declared.Add(1) - 1
	if n >= int64(len(patterns)) {
		return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
	}
	return func() *regexp.Regexp {
		p := &patterns[n]
		p.once.Do(func() { p.compiled = regexp.MustCompile(expr) })
		return p.compiled
	}
}
