package policy

import (
	"slices"
	"strings"
)

const (
	privilegeTools = `sudo sudoedit su doas pkexec runuser run0 chroot nsenter setcap visudo passwd useradd usermod userdel
		umount modprobe insmod shutdown reboot halt poweroff`
	diskTools = `mkfs mke2fs mkswap mkdosfs newfs fdisk sfdisk cfdisk gdisk sgdisk parted wipefs blkdiscard badblocks
		hdparm cryptsetup losetup diskutil lvremove vgremove pvcreate pvremove fsck e2fsck swapon swapoff`
)

// denyLayer refuses commands for what they are, in every profile.
func (w *walker) denyLayer(c call) {
	if r, denied := alwaysDenied(c); denied {
		w.deny(r, c.args...)
	}
	w.denyByUser(c)
}

func (w *walker) denyByUser(c call) {
	for _, source := range w.Deny {
		if pattern, _ := parseRule(source); w.spend(c.size()) && pattern.denies(c.args) {
			w.deny(ruleUser.with(source), c.args...)
		}
	}
}

func alwaysDenied(c call) (rule, bool) {
	name := c.name()
	family, _, _ := strings.Cut(name, ".")
	switch {
	case oneOf(name, privilegeTools):
		return rulePrivilege, true
	case oneOf(name, diskTools) || oneOf(family, "mkfs fsck"):
		return ruleDisk, true
	case name == "mount": // With no operand it only lists.
		o := c.parse("-t --types")
		return rulePrivilege, len(o.operands) > 0 || slices.ContainsFunc(o.flags, func(f flag) bool {
			return !oneOf(f.name, "-l -t -v -h -V --show-labels --types --verbose --help --version")
		})
	case name == "kill": // As the first argument, -1 is a signal.
		return ruleKillAll, len(c.args) > 2 && slices.Contains(c.args[2:], "-1")
	case name == "killall5":
		return ruleKillAll, true
	case oneOf(name, "jj sl hg"):
		o := c.parse("-R --repository --cwd --config --color --at-op --at-operation")
		return rulePush, !o.has("-h --help") && (o.operand(0) == "push" || o.operand(0) == "git" && o.operand(1) == "push")
	case oneOf(name, "git hub") && !isKnown(parseGit(c).verb):
		return ruleHiddenVerb, true
	case name == "git" || name == "hub" || !isKnown(name):
		return rulePush, parseGit(c).pushes()
	case oneOf(name, "git-push git-send-pack git-http-push"):
		return rulePush, true
	case oneOf(name, "gh glab tea"):
		return forgeDenied(c)
	case name == "bridle":
		return rulePush, c.parse("-C").operand(1) == "publish"
	case name == "curl":
		return ruleMerge, mergesByAPI(c.args)
	case name == "chmod":
		return rulePrivilege, setsUserID(c.parse("").operand(0))
	}
	return rule{}, false
}

func forgeDenied(c call) (rule, bool) {
	o := c.parse("-R --repo --hostname")
	switch noun, verb := o.operand(0), o.operand(1); {
	case oneOf(noun, "pr mr pulls") && oneOf(verb, "merge accept"), noun == "api" && mergesByAPI(c.args):
		return ruleMerge, true
	case noun == "repo":
		return rulePush, verb == "sync" || o.has("--push")
	}
	return rule{}, false
}

func mergesByAPI(args []string) bool {
	line := strings.Join(args, " ")
	puts := slices.ContainsFunc(args, func(arg string) bool { return oneOf(strings.ToUpper(arg), "PUT -XPUT --METHOD=PUT --REQUEST=PUT") })
	return puts && strings.Contains(line, "/merge") && (strings.Contains(line, "/pulls/") || strings.Contains(line, "/merge_requests/")) ||
		strings.Contains(line, "mergePullRequest") || strings.Contains(line, "enablePullRequestAutoMerge")
}

func setsUserID(mode string) bool {
	if len(mode) == 4 && strings.Trim(mode, "01234567") == "" {
		return mode[0] >= '4'
	}
	return slices.ContainsFunc(strings.Split(mode, ","), func(clause string) bool {
		who, rights, _ := strings.Cut(strings.ReplaceAll(clause, "=", "+"), "+")
		return who != "g" && strings.Contains(rights, "s")
	})
}
