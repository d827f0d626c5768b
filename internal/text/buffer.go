package text

import "sync"

// A Buffer keeps the start and the end of a stream of any length in bounded memory.
// It is safe for concurrent writers.
type Buffer struct {
	mu                   sync.Mutex
	headLimit, tailLimit int
	head, tail           []byte
	total                int64
}

// NewBuffer returns a buffer that keeps the first head bytes and the last tail bytes.
func NewBuffer(head, tail int) *Buffer { return &Buffer{headLimit: head, tailLimit: tail} }

// Write never fails.
func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.total += int64(len(p))
	room := min(b.headLimit-len(b.head), len(p))
	b.head = append(b.head, p[:room]...)
	rest := lastBytes(p[room:], b.tailLimit)
	if len(b.tail)+len(rest) > 2*b.tailLimit {
		b.tail = append(b.tail[:0], lastBytes(b.tail, b.tailLimit)...)
	}
	b.tail = append(b.tail, rest...)
	return len(p), nil
}

// String returns what was kept, with a notice where bytes were dropped.
func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	tail := lastBytes(b.tail, b.tailLimit)
	if cut := b.total - int64(len(b.head)+len(tail)); cut > 0 {
		return string(b.head) + cutNotice(cut) + string(tail)
	}
	return string(b.head) + string(tail)
}

func lastBytes(p []byte, n int) []byte { return p[max(len(p)-n, 0):] }
