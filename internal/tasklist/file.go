package tasklist

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"

	"bridle/internal/fault"
)

// ReadFile returns the bytes of a list. It refuses anything but a regular file of at most [MaxSize]
// without opening it, so a named pipe cannot make it wait.
func ReadFile(file string) ([]byte, error) {
	info, err := os.Stat(file)
	switch {
	case err != nil:
		return nil, unreadable(file, err)
	case info.IsDir():
		return nil, fault.Input("%s: is a directory, not a task list", file).Try("name a file in it, such as tasks.md")
	case !info.Mode().IsRegular():
		return nil, fault.Input("%s: not a regular file", file).Try("save the list in a file, where it can be ticked")
	case info.Size() > MaxSize:
		return nil, tooLarge(file)
	}
	f, err := os.Open(file)
	if err != nil {
		return nil, unreadable(file, err)
	}
	defer f.Close()
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := data.ReadFrom(io.LimitReader(f, MaxSize+1)); err != nil {
		return nil, unreadable(file, err)
	}
	if data.Len() > MaxSize {
		return nil, tooLarge(file)
	}
	return data.Bytes(), nil
}

func unreadable(file string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	f := fault.Input("%s: %w", file, err)
	if errors.Is(err, fs.ErrPermission) {
		return f.Try("make the task list readable")
	}
	return f.Try("check the path of the task list")
}
