package main

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path"
	"strings"

	"github.com/goreleaser/nfpm/v2"
	"github.com/goreleaser/nfpm/v2/deb"
	nfpmfiles "github.com/goreleaser/nfpm/v2/files"
)

const description = `run coding agents over a task list, and land only proven work
Bridle gives each task of a list to a coding agent in a private workspace,
runs the checks itself, and lands one commit a task.`

// writeArchive has no entries for folders, so that unpacking it into a prefix leaves their owners and modes alone.
func writeArchive(w io.Writer, b build, files []file) error {
	packed := gzip.NewWriter(w)
	archive := tar.NewWriter(packed)
	for _, f := range files {
		header := &tar.Header{Typeflag: tar.TypeSymlink, Name: path.Join(b.name(), f.path), Linkname: f.link, Mode: int64(f.mode()), ModTime: b.time}
		var content []byte
		if f.link == "" {
			var err error
			if content, err = os.ReadFile(f.source); err != nil {
				return err
			}
			header.Typeflag, header.Size = tar.TypeReg, int64(len(content))
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(content); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), packed.Close())
}

func writeDeb(w io.Writer, b build, files []file, maintainer string) error {
	info := &nfpm.Info{
		Name: "bridle", Version: b.version, Platform: b.os, Arch: b.arch, MTime: b.time, DisableGlobbing: true,
		Section: "devel", Maintainer: maintainer, Description: description,
		Overridables: nfpm.Overridables{Depends: []string{"git (>= 1:2.38)"}, Recommends: []string{"bubblewrap"}},
	}
	for _, f := range files {
		// Debian's zsh looks in a folder of its own.
		destination := "/usr/" + strings.Replace(f.path, zshCompletions, "share/zsh/vendor-completions/", 1)
		content := &nfpmfiles.Content{Source: f.source, Destination: destination, FileInfo: &nfpmfiles.ContentFileInfo{Mode: f.mode()}}
		if f.link != "" {
			content.Source, content.Type = f.link, nfpmfiles.TypeSymlink
		}
		info.Contents = append(info.Contents, content)
	}
	return deb.Default.Package(nfpm.WithDefaults(info), w)
}
