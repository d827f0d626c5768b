package policy

import (
	"slices"
	"strconv"
	"strings"
)

// fileOperations are what Locked allows, with the shell's own commands and the wrappers.
const fileOperations = `: [ alias break cd continue echo eval exit export false getopts hash let local mapfile popd printf pushd
	pwd read readarray readonly return set shift shopt sleep test trap true type umask unset wait which xargs
	apply_patch base64 basename cat chmod cksum cmp column comm cp cut date dd df diff dirname du egrep expand expr fgrep file find fmt
	fold grep head hexdump id join jq less ln ls md5sum mkdir mktemp more mount mv nl od paste printenv readlink realpath rev
	rg rm rmdir sed seq sha1sum sha256sum sha512sum shasum sort split stat strings tac tail tee touch tr tree truncate
	uname uniq unlink wc whoami xxd`

// everydayTools are what Safe allows in a project of any language.
const everydayTools = `. source awk gawk mawk perl patch make gmake just task git bridle curl wget
	ag fd yq bat bc cal clear dos2unix envsubst free getconf hostname iconv install locale mkfifo nproc openssl rsync
	sqlite3 sync tput tty ulimit uptime uuidgen whereis yes man
	tar zip unzip gzip gunzip zcat bzip2 bunzip2 xz unxz zstd
	bg disown fg jobs kill lsof netstat pgrep ps ss watch
	actionlint bats markdownlint pre-commit protoc buf shellcheck shfmt yamllint`

var toolchains = [...]struct{ name, programs string }{
	{"go", "go gofmt goimports gofumpt golangci-lint staticcheck govulncheck gotestsum gopls dlv mockgen stringer sqlc"},
	{"node", `node npm npx pnpm pnpx yarn bun bunx deno corepack nvm tsc tsx ts-node eslint prettier biome jest vitest mocha
		playwright cypress vite next webpack esbuild turbo nx prisma rimraf cross-env dotenv`},
	{"python", `python pip pytest py.test uv uvx poetry pipenv pdm hatch tox nox virtualenv deactivate ruff black isort flake8
		pylint mypy pyright coverage alembic django-admin flask uvicorn playwright`},
	{"rust", "cargo rustc rustup rustfmt rustdoc"},
	{"java", "java javac jar mvn gradle kotlin kotlinc"},
	{"ruby", "ruby bundle gem rake rspec rubocop rails"},
	{"php", "php composer phpunit"},
	{"dotnet", "dotnet"},
	{"c", "cc gcc g++ c++ clang clang++ clang-format clang-tidy cmake ctest ninja meson ar ld nm objdump ldd pkg-config gdb valgrind"},
	{"elixir", "elixir mix"},
	{"swift", "swift swiftc"},
}

// allowLayer holds a command to its profile, as widened by the user's rules and checks.
func (w *walker) allowLayer(c call) {
	if w.collect != nil {
		w.collect(c.args)
		return
	}
	r, denied := w.outsideProfile(c)
	if denied && !w.userAllows(c) && (w.Profile != Safe || !w.partOfCheck(c)) {
		w.deny(r, c.args...)
	}
}

func (w *walker) outsideProfile(c call) (rule, bool) {
	name := c.name()
	switch {
	case w.Profile == Dev:
		return rule{}, false
	case !isKnown(name):
		return ruleHiddenProgram, true
	case w.removesOutside(c):
		return ruleDelete, true
	case w.writesOutside(c):
		return ruleWrite, true
	case w.Profile == Locked:
		return ruleLocked, !isFileOperation(c)
	case oneOf(name, shells):
		file := parseShell(c).file
		return ruleSafe, file != nil && w.place(c.sh, *file) == outside
	case name == "git":
		return w.gitOutsideSafe(c)
	case name == "curl" || name == "wget":
		return ruleNetwork, !onlyLoopback(c)
	case name == "rsync":
		return ruleNetwork, slices.ContainsFunc(c.parse("").operands, func(arg string) bool { return strings.Contains(arg, ":") })
	case installsGlobally(c):
		return ruleGlobalInstall, true
	case publishes(c):
		return rulePublish, true
	}
	ownProgram := strings.Contains(c.args[0], "/") && w.place(c.sh, c.args[0]) != outside
	return ruleSafe, !c.vouched && !ownProgram && !isFileOperation(c) && !oneOf(name, everydayTools) && !w.inToolchain(name)
}

func isFileOperation(c call) bool {
	name := c.name()
	if wr, ok := wrapperNamed(name); ok {
		return !wr.runner
	}
	if oneOf(name, shells) {
		s := parseShell(c)
		return s.source != nil || s.file == nil && c.in.text != ""
	}
	// An agent reports to Bridle through these, whatever its profile.
	return oneOf(name, fileOperations) || name == "bridle" && oneOf(c.parse("-C").operand(0), "role task")
}

func (w *walker) inToolchain(name string) bool {
	for _, toolchain := range toolchains {
		if (len(w.Toolchains) == 0 || slices.Contains(w.Toolchains, toolchain.name)) &&
			(oneOf(name, toolchain.programs) || oneOf(unversioned(name), toolchain.programs)) {
			return true
		}
	}
	return false
}

// unversioned turns "python3.12" into "python", and "gcc-14" into "gcc".
func unversioned(name string) string { return strings.TrimRight(name, "0123456789.-") }

func (w *walker) userAllows(c call) bool {
	return slices.ContainsFunc(w.Allow, func(source string) bool {
		pattern, _ := parseRule(source)
		return pattern.allows(c.args)
	})
}

// partOfCheck reports whether c is a command of a configured check, perhaps with more arguments.
func (w *walker) partOfCheck(c call) bool {
	if w.checkCommands == nil {
		w.checkCommands = [][]string{}
		for _, check := range w.Checks {
			reader := newWalker(Policy{Workspace: w.Workspace, Home: w.Home})
			reader.collect = func(args []string) { w.checkCommands = append(w.checkCommands, args) }
			reader.script(check, reader.newShell(w.Workspace), input{})
		}
	}
	return slices.ContainsFunc(w.checkCommands, func(command []string) bool {
		return isKnown(command[0]) && len(c.args) >= len(command) && slices.Equal(c.args[:len(command)], command)
	})
}

// onlyLoopback reports whether curl or wget is pointed at this machine alone, as when trying out a server.
func onlyLoopback(c call) bool {
	valued := `-A -b -c -d -D -e -F -H -m -o -T -u -w -X --cacert --connect-timeout --cookie --cookie-jar --data --data-binary
		--data-raw --data-urlencode --form --header --json --max-time --noproxy --output --request --unix-socket --user --write-out`
	if c.name() == "wget" {
		valued = "-O -o -P --header --post-data"
	}
	o := c.parse(valued)
	for _, address := range append(o.operands, o.values("--url")...) {
		if _, err := strconv.ParseUint(address, 10, 16); err == nil {
			continue // It is the value of one of the many options for counts and times.
		}
		if scheme, rest, ok := strings.Cut(address, "://"); ok && !strings.ContainsAny(scheme, "/?") {
			address = rest
		}
		host := address[:strings.IndexAny(address+"/", "/?#")]
		host = host[strings.LastIndexByte(host, '@')+1:]
		name, _, _ := strings.Cut(host, ":")
		if !oneOf(name, "localhost 127.0.0.1 0.0.0.0") && !strings.HasPrefix(host, "[::1]") {
			return false
		}
	}
	return true
}
