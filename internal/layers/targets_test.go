package layers

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"strings"
	"testing"

	loader "golang.org/x/tools/go/packages"

	"bridle/internal/testenv"
)

// A build for another target takes minutes. Checking our own code's types finds the same mistakes in seconds.
func TestTheProgramsHaveNoTypeErrorOnOtherTargets(t *testing.T) {
	root := testenv.Root()
	ours := func(file string) bool { return strings.HasPrefix(file, root+"/") }
	for _, target := range [][]string{{"GOOS=darwin", "GOARCH=arm64"}, {"GOOS=linux", "GOARCH=arm64"}} {
		programs, err := loader.Load(&loader.Config{
			Mode: loader.LoadAllSyntax &^ loader.NeedTypesInfo, Dir: root, Env: append(os.Environ(), append(target, "CGO_ENABLED=0")...),
			ParseFile: func(files *token.FileSet, name string, source []byte) (*ast.File, error) {
				file, err := parser.ParseFile(files, name, source, parser.SkipObjectResolution)
				for _, declaration := range file.Decls {
					if function, ok := declaration.(*ast.FuncDecl); ok && !ours(name) {
						function.Body = nil
					}
				}
				return file, err
			},
		}, "./cmd/...")
		if err != nil {
			t.Fatal(err)
		}
		checked := 0
		for pkg := range loader.Postorder(programs) {
			if len(pkg.GoFiles) > 0 && ours(pkg.GoFiles[0]) {
				checked++
				for _, mistake := range pkg.Errors {
					t.Errorf("%s: %v", target, mistake)
				}
			}
		}
		if checked < len(packages(t)) {
			t.Errorf("%s: only %d packages were checked", target, checked)
		}
	}
}
