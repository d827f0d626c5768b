package mergequeue

import (
	"flag"
	"math/bits"
	"os"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may still choose another
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

// drain lands n candidates, of which the sets in clashes fail when all of one are in a tree.
func drain(n int, clashes [][]int) (landed, returned []int, proofs int) {
	var q Queue
	for i := range n {
		q.Join(Candidate{Key: strconv.Itoa(i), Lands: true})
	}
	for batch, found := q.Take(1); found; batch, found = q.Take(1) {
		proofs++
		tree := slices.Clone(landed)
		for _, key := range batch.Keys {
			i, _ := strconv.Atoi(key)
			tree = append(tree, i)
		}
		fate := Suspect
		switch {
		case passes(tree, clashes):
			fate, landed = Landed, tree
		case len(batch.Keys) == 1:
			fate, returned = Left, append(returned, tree[len(tree)-1])
		}
		fates := map[string]Fate{}
		for _, key := range batch.Keys {
			fates[key] = fate
		}
		q.Settle(batch, fates)
	}
	return landed, returned, proofs
}

func passes(tree []int, clashes [][]int) bool {
	return !slices.ContainsFunc(clashes, func(clash []int) bool {
		return !slices.ContainsFunc(clash, func(i int) bool { return !slices.Contains(tree, i) })
	})
}

func TestBisectionReturnsWhatOneWorkerWould(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 40).Draw(t, "tasks")
		clashes := rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(0, n-1), 1, 3), 0, 4).Draw(t, "clashes")
		var wantLanded, wantReturned []int
		for i := range n {
			if tree := append(slices.Clone(wantLanded), i); passes(tree, clashes) {
				wantLanded = tree
			} else {
				wantReturned = append(wantReturned, i)
			}
		}
		landed, returned, proofs := drain(n, clashes)
		if !slices.Equal(landed, wantLanded) || !slices.Equal(returned, wantReturned) {
			t.Fatalf("landed %v and returned %v, want %v and %v", landed, returned, wantLanded, wantReturned)
		}
		if most := 1 + len(returned)*2*bits.Len(uint(n-1)); proofs > most {
			t.Fatalf("%d proofs for %d culprits among %d, want at most %d", proofs, len(returned), n, most)
		}
	})
}

func TestASecondHalfThatMustFailIsNotProvenWhole(t *testing.T) {
	// All 16, then the passing 8, 4, 2 and 1, then the culprit.
	if _, returned, proofs := drain(16, [][]int{{15}}); proofs != 6 || len(returned) != 1 {
		t.Errorf("%d proofs returned %v, want 6 and the last task", proofs, returned)
	}
}

func TestTurnsAreBoundedAndNobodyIsLost(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var q Queue
		var out []Batch
		limit, joined, waiting := rapid.IntRange(1, 3).Draw(t, "limit"), 0, map[string]Candidate{}
		t.Repeat(map[string]func(*rapid.T){
			"join": func(t *rapid.T) {
				joined++
				c := Candidate{strconv.Itoa(joined), rapid.Bool().Draw(t, "lands"), rapid.Bool().Draw(t, "alone")}
				waiting[c.Key] = c
				q.Join(c)
			},
			"leave": func(t *rapid.T) {
				key := strconv.Itoa(rapid.IntRange(0, joined).Draw(t, "key"))
				if _, waits := waiting[key]; q.Leave(key) != waits {
					t.Fatalf("%s was waiting: %v, and the queue says otherwise", key, waits)
				}
				delete(waiting, key)
			},
			"take": func(t *rapid.T) {
				batch, found := q.Take(limit)
				if !found {
					if len(out) == 0 && len(waiting) > 0 {
						t.Fatalf("an idle queue holds back %v", waiting)
					}
					return
				}
				if len(out) >= limit || batch.Lands && slices.ContainsFunc(out, func(b Batch) bool { return b.Lands }) {
					t.Fatalf("took %v beside %v", batch, out)
				}
				for _, key := range batch.Keys {
					if c, waits := waiting[key]; !waits || c.Lands != batch.Lands || c.Alone && len(batch.Keys) > 1 {
						t.Fatalf("%v has %v", batch, c)
					}
					delete(waiting, key)
				}
				out = append(out, batch)
			},
			"settle": func(t *rapid.T) {
				if len(out) == 0 {
					t.Skip()
				}
				at := rapid.IntRange(0, len(out)-1).Draw(t, "batch")
				fates := map[string]Fate{}
				for _, key := range out[at].Keys {
					if fates[key] = Fate(rapid.IntRange(int(Left), int(Suspect)).Draw(t, "fate")); fates[key] > Landed {
						waiting[key] = Candidate{key, out[at].Lands && fates[key] != Unjudged, fates[key] == Alone}
					}
				}
				q.Settle(out[at], fates)
				out = slices.Delete(out, at, at+1)
			},
		})
	})
}
