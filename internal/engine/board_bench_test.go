package engine

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bridle/internal/config"
)

// BenchmarkListing reads and orders a list with phases and dependencies, as `task list` does.
func BenchmarkListing(b *testing.B) {
	for _, size := range []int{1000, 10000} {
		var list strings.Builder
		for i := range size {
			if i%100 == 0 {
				fmt.Fprintf(&list, "\n## Phase %d: Part\n\n", i/100+1)
			}
			fmt.Fprintf(&list, "- [ ] T%05d Build a part (depends on T%05d)\n", i+1, max(i, 1))
		}
		dir := b.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "tasks.md"), []byte(list.String()), 0o644); err != nil {
			b.Fatal(err)
		}
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				p, err := Open(dir, config.Flags{}, []string{"BRIDLE_HOME=" + dir})
				if err != nil {
					b.Fatal(err)
				}
				if board, err := p.Board(); err != nil || len(board.Notes()) > 0 || len(board.Entries) != size {
					b.Fatal(err)
				}
				p.Close()
			}
		})
	}
}
