package proc

import (
	"errors"
	"io"
	"os"
	"reflect"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// largestPipe is the most that a pipe can hold with the kernel's default settings.
const largestPipe = 1 << 20

// streams carries a process's input and output. Unlike os/exec it never waits for an end of file,
// which an open input or a stray descendant can put off for ever.
type streams struct {
	// child is the process's stdin, stdout and stderr.
	child [3]*os.File
	// childEnds are those of child that were opened here.
	childEnds []*os.File
	input     *os.File
	outputs   []*os.File
	copying   sync.WaitGroup

	opened time.Time
	// lastOutput is a duration since opened, which keeps it on the monotonic clock.
	lastOutput atomic.Int64
}

func openStreams(spec Spec) (*streams, error) {
	s := &streams{opened: time.Now()}
	var errs [3]error
	s.child[0], errs[0] = s.openInput(spec.Stdin)
	s.child[1], errs[1] = s.openOutput(spec.Stdout, spec)
	s.child[2] = s.child[1]
	if !sameWriter(spec.Stdout, spec.Stderr) {
		s.child[2], errs[2] = s.openOutput(spec.Stderr, spec)
	}
	if err := errors.Join(errs[:]...); err != nil {
		s.finish()
		return nil, err
	}
	return s, nil
}

func sameWriter(a, b io.Writer) bool { return (a == nil || reflect.ValueOf(a).Comparable()) && a == b }

func (s *streams) openNull(flag int) (*os.File, error) {
	null, err := os.OpenFile(os.DevNull, flag, 0)
	s.childEnds = append(s.childEnds, null)
	return null, err
}

func (s *streams) openInput(source io.Reader) (*os.File, error) {
	if source == nil {
		return s.openNull(os.O_RDONLY)
	}
	if file, ok := source.(*os.File); ok {
		return file, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.childEnds, s.input = append(s.childEnds, r), w
	go func() {
		_, _ = io.Copy(w, source) // A process is free not to read its input.
		w.Close()
	}()
	return r, nil
}

func (s *streams) openOutput(sink io.Writer, spec Spec) (*os.File, error) {
	watched := spec.IdleTimeout > 0
	if sink == nil && !watched {
		return s.openNull(os.O_WRONLY)
	}
	// In a sandbox, a file as stdout could not be opened again as /dev/stdout.
	if file, ok := sink.(*os.File); ok && !watched && spec.Sandbox == NoSandbox {
		return file, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.childEnds, s.outputs = append(s.childEnds, w), append(s.outputs, r)
	s.copying.Go(func() { s.copyOutput(sink, r) })
	return w, nil
}

type outputBuffer [32 << 10]byte

var buffers = sync.Pool{New: func() any { return new(outputBuffer) }}

func (s *streams) copyOutput(sink io.Writer, pipe *os.File) {
	defer pipe.Close()
	pooled := buffers.Get().(*outputBuffer)
	defer buffers.Put(pooled)
	buffer := pooled[:]
	deliver := func(n int) {
		if n <= 0 {
			return
		}
		s.lastOutput.Store(int64(time.Since(s.opened)))
		if sink != nil {
			if _, err := sink.Write(buffer[:n]); err != nil {
				sink = nil // Reading goes on, or the process would block.
			}
		}
	}
	for {
		n, err := pipe.Read(buffer)
		deliver(n)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			break
		} else if err != nil {
			return
		}
	}
	for total := 0; total < largestPipe; {
		n := readWaiting(pipe, buffer)
		if n <= 0 {
			return
		}
		deliver(n)
		total += n
	}
}

// readWaiting reads what is in the pipe already, whatever its deadline.
func readWaiting(pipe *os.File, buffer []byte) (n int) {
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), buffer) })
	}
	return n
}

// silence returns how long there has been no output.
func (s *streams) silence() time.Duration {
	return time.Since(s.opened) - time.Duration(s.lastOutput.Load())
}

func (s *streams) closeChildEnds() {
	for _, file := range s.childEnds {
		file.Close()
	}
	s.childEnds = nil
}

// finish delivers all that was written so far. No writer is used after it returns.
func (s *streams) finish() {
	s.closeChildEnds()
	if s.input != nil {
		s.input.Close()
	}
	for _, pipe := range s.outputs {
		_ = pipe.SetReadDeadline(time.Now()) // It may have ended and been closed.
	}
	s.copying.Wait()
}
