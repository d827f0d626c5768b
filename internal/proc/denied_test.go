package proc

import "testing"

func TestDeniedWrite(t *testing.T) {
	for output, want := range map[string]string{
		"/bin/sh: 1: cannot create /srv/a b: Read-only file system":                                 "/srv/a b",
		"/usr/bin/bash: line 3: ../out: Permission denied":                                          "../out",
		"mv: cannot move '/w/a' to '/srv/b': Read-only file system":                                 "/srv/b",
		"mkdir: cannot create directory ‘/srv/d’: Permission denied":                                "/srv/d",
		"    db_test.go:12: open /srv/db: read-only file system":                                    "/srv/db",
		"rename /w/a /srv/b: permission denied":                                                     "/srv/b",
		"E   OSError: [Errno 30] Read-only file system: '/w/a' -> '/srv/b'":                         "/srv/b",
		"\x1b[31mError: EROFS: read-only file system, mkdir '/srv/d'\x1b[0m\r\n":                    "/srv/d",
		"error: failed to open `/srv/l`\n\nCaused by:\n  Read-only file system (os error 30)":       "/srv/l",
		`error: Permission denied (os error 13) at path "/srv/t"`:                                   "/srv/t",
		"java.io.FileNotFoundException: /srv/log (Read-only file system)":                           "/srv/log",
		"Read-only file system @ rb_sysopen - /srv/f":                                               "/srv/f",
		"open /etc/shadow: permission denied\ntouch: cannot touch '/srv/x': Read-only file system":  "/srv/x",
		"sh: 1: /w/run.sh: Permission denied":                                                       "",
		"bash: ./run.sh: Permission denied":                                                         "",
		"fork/exec /w/tool: permission denied":                                                      "",
		"dial unix /run/app.sock: connect: permission denied":                                       "",
		"head: cannot open '/etc/shadow' for reading: Permission denied":                            "",
		"git@example.com: Permission denied (publickey).":                                           "",
		"--- FAIL: TestAuth\n    got 200 for /admin, want permission denied\nread-only file system": "",
	} {
		if got, ok := DeniedWrite(output); got != want || ok != (want != "") {
			t.Errorf("%q: got %q, want %q", output, got, want)
		}
	}
}
