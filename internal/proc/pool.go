package proc

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
)

// A post is a supervisor's process, and the socket on which it is handed the descriptors of each run.
// Starting one costs more than a quick check does, so one that has seen its whole tree end is used again.
type post struct {
	process  *os.Process
	identity Identity
	// line's end, which Bridle's death also brings, means that there will be no more runs.
	line *os.File
}

var idle struct {
	sync.Mutex
	posts []*post
}

const (
	// lineFD is the supervisor's end of the line.
	lineFD = 3
	// runFiles is how many descriptors a run has: stdin, stdout, stderr, the lifeline and the report.
	runFiles = 5
)

// engage hands a run's descriptors to an idle supervisor, or else to a new one.
func engage(files []*os.File) (*post, error) {
	for p := takeIdle(); p != nil; p = takeIdle() {
		if p.hand(files) == nil {
			return p, nil
		}
		p.dismiss()
	}
	p, err := newPost()
	if err != nil {
		return nil, err
	}
	if err := p.hand(files); err != nil {
		p.dismiss()
		return nil, err
	}
	return p, nil
}

// Prepare starts a supervisor for the next run, which then need not wait for one. That run reports any failure.
func Prepare() {
	if p, err := newPost(); err == nil {
		p.rest()
	}
}

func takeIdle() (p *post) {
	idle.Lock()
	defer idle.Unlock()
	if last := len(idle.posts) - 1; last >= 0 {
		p, idle.posts = idle.posts[last], idle.posts[:last]
	}
	return p
}

func (p *post) rest() {
	idle.Lock()
	defer idle.Unlock()
	idle.posts = append(idle.posts, p)
}

// DismissIdle ends the supervisors that have nothing to watch. They would otherwise end just after Bridle does.
func DismissIdle() {
	for p := takeIdle(); p != nil; p = takeIdle() {
		p.dismiss()
	}
}

// dismiss ends a supervisor that has no tree left.
func (p *post) dismiss() {
	p.line.Close()
	_ = p.process.Kill() // it may have been stopped
	_, _ = p.process.Wait()
}

func newPost() (*post, error) {
	self, err := executable()
	if err != nil {
		return nil, err
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	line, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	started, err := os.StartProcess(self, []string{supervisorName}, &os.ProcAttr{
		Env:   []string{"GOMAXPROCS=1"},
		Files: []*os.File{null, null, null, theirs},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		line.Close()
		return nil, err
	}
	return &post{process: started, identity: identify(started.Pid), line: line}, nil
}

func socketPair() (a, b *os.File, err error) {
	// macOS cannot set the flag in the same call.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	return os.NewFile(uintptr(fds[0]), "line"), os.NewFile(uintptr(fds[1]), "line"), nil
}

func (p *post) hand(files []*os.File) error {
	var fds []int
	for _, file := range files {
		fds = append(fds, int(file.Fd()))
	}
	return uninterrupted(func() error { return syscall.Sendmsg(int(p.line.Fd()), []byte{0}, syscall.UnixRights(fds...), nil, 0) })
}

// receive is the supervisor's side of [post.hand]. No process is started while it runs, so none can inherit the descriptors.
func receive() (fds []int, err error) {
	control, size := make([]byte, syscall.CmsgSpace(4*runFiles)), 0
	if err := uninterrupted(func() (err error) {
		_, size, _, _, err = syscall.Recvmsg(lineFD, make([]byte, 1), control, 0)
		return err
	}); err != nil {
		return nil, err
	}
	messages, err := syscall.ParseSocketControlMessage(control[:size])
	if err != nil || len(messages) != 1 {
		return nil, io.EOF
	}
	if fds, err = syscall.ParseUnixRights(&messages[0]); err != nil || len(fds) != runFiles {
		return nil, io.EOF
	}
	for _, fd := range fds {
		syscall.CloseOnExec(fd)
	}
	return fds, nil
}

func uninterrupted(call func() error) error {
	for {
		if err := call(); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}
