package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"bridle/internal/check"
	"bridle/internal/fault"
	"bridle/internal/proc"
	"bridle/internal/text"
)

// Flags are the settings given on the command line.
type Flags struct {
	// Values is keyed by flag name.
	Values map[string]string `json:"values,omitempty"`
	Checks []string          `json:"checks,omitempty"`
	// ApprovedHooks replace those of bridle.yaml.
	ApprovedHooks []string `json:"approved_hooks,omitempty"`
	// RunID is the name under which a front end has announced the run, if it has.
	RunID string `json:"run_id,omitempty"`
	// NoFile leaves bridle.yaml unread, for a command that has to work whatever that holds.
	NoFile bool `json:"-"`
}

// Load resolves the settings of the project at root. Errors name the flag, variable or line at fault.
func Load(root string, flags Flags, env []string) (*Settings, error) {
	if flags.NoFile {
		return resolve(nil, flags, env)
	}
	file, err := readFile(root)
	if err != nil {
		return nil, err
	}
	return resolve(file, flags, env)
}

func resolve(file *node, flags Flags, env []string) (*Settings, error) {
	file.at("agent").expand("name")
	file.at("fallback").expand("name")
	file.at("sandbox").expand("mode")
	file.at("policy").expand("profile")
	expandNotify(file.at("notify"))
	options := Options()
	if err := checkKeys(file, options); err != nil {
		return nil, err
	}
	l := &loader{Settings: &Settings{}, file: file}
	found := make(map[string]given, len(options))
	for _, option := range options {
		found[option.Key] = l.lookUp(option, flags, env)
	}
	l.keepOneAgent(found)
	for _, option := range options {
		l.apply(option, found[option.Key])
	}
	l.readLists(flags.Checks)
	if l.ApprovedHooks = l.listed("approved_hooks", l.words); len(flags.ApprovedHooks) > 0 {
		l.ApprovedHooks = flags.ApprovedHooks
		l.Values[len(l.Values)-1] = Value{"approved_hooks", strings.Join(l.ApprovedHooks, ", "), "--approved-project-hook"}
	}
	if l.err != nil {
		return nil, l.err
	}
	return l.Settings, nil
}

// listKeys are the keys that hold more than a single value.
func listKeys() []string {
	return []string{"roles", "setup", "carry", "checks", "protect", "may_edit", "approved_hooks", "sandbox.write", "sandbox.keep_env", "policy.allow", "policy.deny"}
}

func checkKeys(file *node, options []Option) error {
	keys := listKeys()
	for _, option := range options {
		keys = append(keys, option.Key)
	}
	var top []string
	sections := map[string][]string{}
	for _, key := range keys {
		section, field, nested := strings.Cut(key, ".")
		if top = append(top, section); nested {
			sections[section] = append(sections[section], field)
		}
	}
	slices.Sort(top)
	top = slices.Compact(top)
	err := file.only(top...)
	for _, section := range top {
		if fields := sections[section]; err == nil && fields != nil {
			err = file.at(section).only(fields...)
		}
	}
	return err
}

// A loader keeps the first error, so that reading can go straight on.
type loader struct {
	*Settings
	file *node
	err  error
}

func (l *loader) fail(err error) { l.err = cmp.Or(l.err, err) }

// A rank orders the sources of a value, weakest first.
type rank int

const (
	unset rank = iota
	fromDefault
	fromEnvironment
	fromFile
	fromFlag
)

type given struct {
	value, source string
	rank          rank
}

func (l *loader) lookUp(o Option, flags Flags, env []string) given {
	if value, ok := flags.Values[o.Flag]; ok {
		return given{value, "--" + o.Flag, fromFlag}
	}
	if n := l.file.at(o.Key); n != nil {
		return given{l.scalar(n), n.source(), fromFile}
	}
	// A limit that was left blank must not pass for no limit.
	if name, isLimit := strings.CutPrefix(o.Key, "limits."); isLimit && l.file.at("limits") != nil {
		if blank := l.file.at("limits").fields[name]; blank != nil {
			return given{"", blank.source(), fromFile}
		}
	}
	if value := proc.Getenv(env, o.Env); o.Env != "" && value != "" {
		return given{value, "$" + o.Env, fromEnvironment}
	}
	if o.Default != "" {
		return given{o.Default, "default", fromDefault}
	}
	return given{source: "default"}
}

// keepOneAgent lets the stronger source choose between a named agent and a command. A model from
// bridle.yaml belongs to the agent named there, and does not follow a flag to another.
func (l *loader) keepOneAgent(found map[string]given) {
	name, command := found["agent.name"], found["agent.command"]
	switch {
	case name.rank > command.rank:
		found["agent.command"] = given{source: "default"}
	case command.rank > name.rank:
		found["agent.name"] = given{source: "default"}
	case name.rank != unset:
		l.fail(fault.Input("%s and %s both name an agent", name.source, command.source).Try("keep one of them"))
	}
	inFile := l.file.at("agent.name")
	if inFile != nil && inFile.text != found["agent.name"].value && found["agent.model"].rank == fromFile {
		found["agent.model"] = given{source: "default"}
	}
}

func (l *loader) apply(o Option, g given) {
	shown := g.value
	if o.shown != nil && shown != "" {
		shown = o.shown(shown)
	}
	l.Values = append(l.Values, Value{o.Key, shown, g.source})
	if g.rank == unset {
		return
	}
	if err := o.set.store(l.Settings, g.value); err != nil {
		l.fail(fault.Input("%s: %q is not a value for %s", g.source, text.Line(shown, 60), o.Key).Try("%v", err))
	}
}

func (l *loader) readLists(flagChecks []string) {
	l.readRoles(l.file.at("roles"))
	for _, n := range l.file.at("setup").list() {
		l.Setup = append(l.Setup, l.setup(n))
		l.Values = append(l.Values, Value{"setup", l.Setup[len(l.Setup)-1].Run, n.source()})
	}
	for _, n := range l.file.at("checks").list() {
		l.addCheck(l.check(n), n.source(), len(flagChecks) == 0)
	}
	for _, command := range flagChecks {
		if strings.TrimSpace(command) == "" {
			l.fail(fault.Input("--check is empty").Try("give a command, or leave the flag out"))
		}
		l.addCheck(check.Check{Run: command}, "--check", true)
	}
	l.Carry = l.listed("carry", l.globs)
	l.Protect = l.listed("protect", l.globs)
	l.MayEdit = l.listed("may_edit", l.globs)
	l.Sandbox.Write = l.listed("sandbox.write", l.words)
	l.Sandbox.KeepEnv = l.listed("sandbox.keep_env", l.words)
	l.Policy.Allow = l.listed("policy.allow", l.words)
	l.Policy.Deny = l.listed("policy.deny", l.words)
	if err := l.Policy.Validate(); err != nil && l.err == nil {
		l.fail(fault.Input("%s: %w", l.file.at("policy").source(), err))
	}
}

func (l *loader) listed(key string, read func(*node) []string) []string {
	n := l.file.at(key)
	if n == nil {
		l.Values = append(l.Values, Value{Key: key, Source: Default})
		return nil
	}
	values := read(n)
	l.Values = append(l.Values, Value{key, strings.Join(values, ", "), n.source()})
	return values
}

// addCheck names a check that has no name after its command.
func (l *loader) addCheck(c check.Check, source string, used bool) {
	taken := func(name string) bool {
		return slices.ContainsFunc(l.Checks, func(other check.Check) bool { return other.Name == name })
	}
	if !used {
		return
	}
	if c.Name != "" && taken(c.Name) {
		l.fail(fault.Input("%s: two checks are named %q", source, c.Name).Try("rename one"))
	}
	stem := cmp.Or(c.Name, text.Line(c.Run, 40))
	if c.Name == "" && c.Hidden {
		stem = "held-out"
	}
	c.Name = stem
	for n := 2; taken(c.Name); n++ {
		c.Name = fmt.Sprintf("%s %d", stem, n)
	}
	l.Checks = append(l.Checks, c)
	l.Values = append(l.Values, Value{"checks", c.Run, source})
}
